import Session

/// A value that the members of a group agree on. It has to be a value type.
public protocol SharedModel: Codable, Sendable {
    /// What all members know the model by: up to 249 bytes of UTF-8.
    static var name: String { get }
    /// Raise it in a release that adds actions. When a host has to be chosen, a member with a higher version goes first.
    static var version: Int { get }

    /// The value before there is a state, and the source of each field that a stored value lacks.
    init()
}

extension SharedModel {
    /// The version of a model that states none.
    public static var version: Int { 1 }
}

/// A change to a shared model. Its properties are the arguments.
public protocol SharedAction<Model>: PeerCall {
    /// What it changes.
    associatedtype Model: SharedModel
    /// What `apply` returns. It is restated here so that it can be inferred from `apply`.
    associatedtype Reply

    /// Runs on the host alone, so it may shuffle cards or read the clock, but it must change nothing outside the model.
    ///
    /// If it throws, nothing changes. To tell the caller why, throw a `CallFailure`. It can run on the thread of the
    /// sockets, so it must not block.
    func apply(to model: inout Model, from sender: PeerID) throws -> Reply
}
