@_spi(Layers) import Session

extension PeerGroup {
    /// Takes part in the group's state of this model, from now until the group closes.
    ///
    /// - Parameters:
    ///   - model: The type of the value.
    ///   - actions: Those that this member can run when it is the host.
    /// - Throws: A `SessionError` if the group is closed, is no mesh, or shares a model of that name already, or if two
    ///   actions have one name.
    public func share<Model: SharedModel>(_ model: Model.Type, actions: [any SharedAction<Model>.Type]) throws
        -> SharedState<Model>
    {
        var runners: [String: ActionRunner<Model>] = [:]
        for action in actions {
            guard runners.updateValue(ActionRunner(action), forKey: action.name) == nil else {
                throw SessionError(.invalidArgument, "two actions of \(Model.name) have the name \(action.name)")
            }
        }
        let defaults: Node = try NodeEncoder.encode(Model())
        let layer = try GroupLayer(named: "state/\(Model.name)", in: self)
        return SharedState(StateDriver(on: layer, runners: runners, defaults: defaults))
    }
}
