import Observation

/// Does the work of the macro `@Observable`, which would keep a shared state from systems that lack Observation.
struct Observers: Sendable {
    private let registrar: (any Sendable)?

    init() {
        if #available(iOS 17, macOS 14, tvOS 17, *) { registrar = ObservationRegistrar() } else { registrar = nil }
    }

    func noteAccess<Model, Value>(to property: KeyPath<SharedState<Model>, Value>, of state: SharedState<Model>) {
        guard #available(iOS 17, macOS 14, tvOS 17, *) else { return }
        (registrar as? ObservationRegistrar)?.access(state, keyPath: property)
    }

    func change<Model, Value>(
        _ property: KeyPath<SharedState<Model>, Value>, of state: SharedState<Model>, _ change: () -> Void
    ) {
        guard #available(iOS 17, macOS 14, tvOS 17, *), let registrar = registrar as? ObservationRegistrar else {
            return change()
        }
        registrar.withMutation(of: state, keyPath: property, change)
    }
}
