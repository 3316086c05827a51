/// What the protocol needs of the app's model and actions.
protocol Rules {
    /// It is `false` once actions have taken so long that the host has to be heard before it runs more.
    var hasTimeLeft: Bool { get }

    /// Gives `nil` if this release cannot read the value, or could not keep all of it.
    func referee(startingAt value: Node) -> (any Referee)?
}

/// Runs actions on a host's newest value, committed or not.
protocol Referee: AnyObject {
    /// Gives an outcome for each action, or for the first few if time runs out, and what the successful ones have changed.
    func run(_ actions: [(action: Action, sender: Device)]) -> (outcomes: [Outcome], patch: Patch?)
}
