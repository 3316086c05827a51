import Testing
import VicinityLibc

@testable import Session

/// A table of dns_sd functions that a test plays the daemon behind. C functions capture nothing, so there is one.
final class ScriptedDaemon: @unchecked Sendable {
    /// One `DNSServiceRef`. Each byte in its pipe stands for a step, which `DNSServiceProcessResult` runs.
    final class Client: @unchecked Sendable {
        /// The call and its arguments, as text.
        let call: String
        fileprivate var ends: [CInt] = [-1, -1]
        fileprivate let steps: Shared<[() -> Int32]> = Shared([])
        fileprivate var onRegistration: ((UInt32, Int32, String?) -> Void)?
        fileprivate var onInstance: ((UInt32, Int32, [UInt8]?) -> Void)?
        fileprivate var onRecord: (([UInt8], _ interface: UInt32?) -> Void)?

        fileprivate init(_ call: String) {
            self.call = call
            #expect(pipe(&ends) == 0)
        }

        deinit { for end in ends { close(end) } }

        func register(_ name: String, flags: UInt32 = 2) { deliver { self.onRegistration?(flags, 0, name) } }
        func list(_ label: [UInt8], flags: UInt32 = 2) { deliver { self.onInstance?(flags, 0, label) } }
        func answer(_ data: [UInt8], on interface: UInt32? = nil) { deliver { self.onRecord?(data, interface) } }

        /// Calls back with an error and null pointers.
        func fail(_ code: Int32) {
            deliver {
                self.onRegistration?(0, code, nil)
                self.onInstance?(0, code, nil)
            }
        }

        /// Has `DNSServiceProcessResult` run `callback` and return `code`.
        func deliver(returning code: Int32 = 0, _ callback: @escaping () -> Void = {}) {
            steps.update {
                $0.append {
                    callback()
                    return code
                }
            }
            #expect(write(ends[1], "x", 1) == 1)
        }
    }

    static let current: Shared<ScriptedDaemon?> = Shared(nil)
    static let interface: UInt32 = 7

    /// What the calls that make a reference return.
    let startCode: Shared<Int32> = Shared(0)
    /// What the other calls return.
    let otherCode: Shared<Int32> = Shared(0)
    let clients: Shared<[Client]> = Shared([])
    /// The calls that make no reference.
    let otherCalls: Shared<[String]> = Shared([])
    let warnings: Shared<[String]> = Shared([])

    init() { Self.current.update { $0 = self } }

    func makeDiscovery() -> SystemDiscovery {
        let bonjour = SystemBonjour(library: Self.library)
        return SystemDiscovery(
            families: [.ipv4, .ipv6], log: { entry in self.warnings.update { $0.append(entry.message) } },
            load: { bonjour })
    }

    /// Waits for an open reference whose call starts with `text`.
    func client(_ text: String, after old: Client? = nil) async throws -> Client {
        var found: Client?
        try await eventually {
            found = clients.value.first { $0.call.hasPrefix(text) && $0 !== old }
            return found != nil
        }
        return try #require(found)
    }

    private static func start(_ client: Client, _ reference: DNSSDLibrary.NewReference) -> Int32 {
        guard let daemon = current.value else { return -65563 }
        let code: Int32 = daemon.startCode.value
        guard code == 0 else { return code }
        reference?.pointee = OpaquePointer(Unmanaged.passRetained(client).toOpaque())
        daemon.clients.update { $0.append(client) }
        return 0
    }

    private static func note(_ call: String) -> Int32 {
        current.value?.otherCalls.update { $0.append(call) }
        return current.value?.otherCode.value ?? 0
    }

    private static func client(_ reference: DNSSDLibrary.Reference) -> Unmanaged<Client>? {
        reference.map { Unmanaged.fromOpaque(UnsafeRawPointer($0)) }
    }

    private static func text(_ pointer: DNSSDLibrary.Text) -> String { pointer.map { String(cString: $0) } ?? "NULL" }

    private static func bytes(_ pointer: DNSSDLibrary.Bytes, _ count: UInt16) -> [UInt8] {
        Array(UnsafeRawBufferPointer(start: pointer, count: Int(count)))
    }

    private typealias Daemon = ScriptedDaemon

    private static let library: DNSSDLibrary = DNSSDLibrary(
        register: { reference, _, _, name, type, domain, _, port, length, txt, reply, context in
            let portBytes: [UInt8] = withUnsafeBytes(of: port) { Array($0) }
            let names: String = [name, type, domain].map(Daemon.text).joined(separator: " ")
            let client = Client("register \(names) \(portBytes) \(Daemon.bytes(txt, length))")
            client.onRegistration = { flags, code, name in
                guard let name else { return reply?(nil, flags, code, nil, nil, nil, context) ?? () }
                reply?(nil, flags, code, name, "_demo._tcp.", "local.", context)
            }
            return Daemon.start(client, reference)
        },
        browse: { reference, _, _, type, domain, reply, context in
            let client = Client("browse \(Daemon.text(type)) \(Daemon.text(domain))")
            client.onInstance = { flags, code, label in
                guard let label else { return reply?(nil, flags, 0, code, nil, nil, nil, context) ?? () }
                let name: [CChar] = label.map { CChar(truncatingIfNeeded: $0) } + [0]
                reply?(nil, flags, Daemon.interface, code, name, "_demo._tcp.", "local.", context)
            }
            return Daemon.start(client, reference)
        },
        queryRecord: { reference, _, _, name, type, recordClass, reply, context in
            let client = Client("query \(type) \(recordClass) \(Daemon.text(name))")
            client.onRecord = { data, interface in
                let addAndMoreComing: UInt32 = 3
                let (index, length) = (interface ?? Daemon.interface, UInt16(data.count))
                reply?(nil, addAndMoreComing, index, 0, "", type, recordClass, length, data, 120, context)
            }
            return Daemon.start(client, reference)
        },
        updateRecord: { _, _, _, length, data, _ in Daemon.note("update \(Daemon.bytes(data, length))") },
        reconfirmRecord: { _, interface, name, type, recordClass, length, data in
            Daemon.note(
                "reconfirm \(interface) \(Daemon.text(name)) \(type) \(recordClass) \(Daemon.bytes(data, length))")
        },
        socketDescriptor: { Daemon.client($0)?.takeUnretainedValue().ends[0] ?? -1 },
        processResult: { reference in
            guard let client = Daemon.client(reference)?.takeUnretainedValue() else { return -65540 }
            var byte: UInt8 = 0
            _ = read(client.ends[0], &byte, 1)
            return client.steps.update { $0.removeFirst() }()
        },
        deallocate: { reference in
            let client: Client? = Daemon.client(reference)?.takeRetainedValue()
            Daemon.current.value?.clients.update { $0.removeAll { $0 === client } }
        })
}
