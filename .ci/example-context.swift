// What the documented examples take for granted. `.ci/examples` compiles them with this file, and nothing runs.
// An example's own declarations hide these. The last release's examples use them too, so add a name rather than
// change its type.

import DNSWire
import Foundation
import MDNS
import Session
import VicinityMultipeer
import VicinityState

func given<Value>() -> Value { fatalError("Examples are only compiled.") }

// MARK: The library's values

var engine: MDNSEngine { given() }
var me: LocalPeer { given() }
var session: PeerSession { given() }
var group: PeerGroup { given() }
var peer: PeerID { given() }
var store: TrustStore { given() }

// MARK: The app's values

struct Move: Codable {}

struct Quiz: SharedModel {
    static let name = "quiz"
    var scores: [String: Int] = [:]
}

var quiz: SharedState<Quiz> { given() }
var move: Move { given() }
var data: Data { given() }
var datagram: [UInt8] { given() }
var position: [UInt8] { given() }
var samples: [UInt8] { given() }
var folder: String { given() }
var path: String { given() }
var text: String { given() }
var knownFingerprints: Set<String> { given() }
@MainActor var showsPermissionHint: Bool = false

func askUser(_ subjects: any Sendable...) async -> Bool { given() }
func askUser(code: String, then answer: @escaping (Bool) -> Void) {}
func play(_ bytes: [UInt8]) {}

@MainActor final class Model: NSObject {
    var found: [MCPeerID] { given() }
    var inviter: MCPeerID? { given() }
    var browser: MCNearbyServiceBrowser { given() }
    var session: MCSession { given() }
    var invitationHandler: ((Bool, MCSession?) -> Void)? { given() }

    func browser(_ browser: MCNearbyServiceBrowser, foundPeer: MCPeerID, withDiscoveryInfo: [String: String]?) {}
    func browser(_ browser: MCNearbyServiceBrowser, lostPeer: MCPeerID) {}
}

@MainActor var model: Model { given() }

// MARK: As much of SwiftUI as the examples use

@MainActor protocol View {}

extension View {
    func disabled(_ isDisabled: Bool) -> some View { self }
    func onAppear(perform action: (() -> Void)?) -> some View { self }
    func onChange<Value: Equatable>(of value: Value, _ action: (Value, Value) -> Void) -> any View { self }
    func alert(_ title: String, isPresented: Binding, actions: () -> Void) -> any View { self }
}

@resultBuilder @MainActor enum ViewBuilder {
    static func buildBlock(_ views: any View...) -> any View { given() }
    static func buildOptional(_ view: (any View)?) -> any View { given() }
    static func buildEither(first view: any View) -> any View { view }
    static func buildEither(second view: any View) -> any View { view }
}

@propertyWrapper struct State<Value> {
    init(wrappedValue: Value) {}

    var wrappedValue: Value {
        get { given() }
        nonmutating set {}
    }
}

struct Text: View {
    init(_ text: String) {}
}

struct VStack: View {
    init(@ViewBuilder content: () -> any View) {}
}

struct ForEach: View {
    init<Row, ID: Hashable>(_ rows: [Row], id: KeyPath<Row, ID>, @ViewBuilder row: @escaping (Row) -> any View) {}
}

struct List: View {
    init<Rows: RandomAccessCollection>(_ rows: Rows, row: (Rows.Element) -> any View) where Rows.Element: Identifiable {
    }
    init<Row, ID: Hashable>(_ rows: [Row], id: KeyPath<Row, ID>, row: (Row) -> any View) {}
}

struct Button: View {
    enum Role { case cancel }

    init(_ title: String, role: Role? = nil, action: @escaping @MainActor () -> Void) {}
}

struct Binding {
    var isAsking: Binding { self }
}

enum ScenePhase { case active, inactive, background }

var scenePhase: ScenePhase { given() }
var view: any View { given() }
// `$model` in an example. Only a property wrapper could declare that name.
var modelBinding: Binding { given() }
