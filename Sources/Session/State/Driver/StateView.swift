/// What the driver hands to the main actor. A model need not be `Equatable`, so serial numbers tell what has changed.
struct StateView<Model: SharedModel>: Sendable {
    var change: SharedState<Model>.Change = SharedState.Change(value: Model(), status: .waiting)
    var serial: UInt64 = 0
    var valueSerial: UInt64 = 0
    var lossCount: UInt64 = 0
}
