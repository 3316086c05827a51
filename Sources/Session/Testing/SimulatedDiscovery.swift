import Session

/// One process's way to its test network's directory.
struct SimulatedDiscovery: PeerDiscovery {
    private struct Handle: PeerPublication, PeerSearch {
        let world: World
        let number: Int

        func update(txt: TXTRecord) { world.withLock { $0.directory.update(number, txt: txt) } }
        func stop() { world.withLock { $0.directory.remove(number) } }
    }

    let world: World
    /// Its place among the network's machines.
    let machine: Int

    func publish(_ service: ServiceDescription, report: @escaping @Sendable (Result<String, any Error>) -> Void)
        -> any PeerPublication
    {
        let number = world.withLock { state in
            state.directory.publish(service, on: state.links.machines[machine]) { report(.success($0)) }
        }
        return Handle(world: world, number: number)
    }

    func browse(_ type: ServiceType, report: @escaping @Sendable (String, PeerSighting?) -> Void) -> any PeerSearch {
        let number = world.withLock { $0.directory.browse(type, on: $0.links.machines[machine], report: report) }
        return Handle(world: world, number: number)
    }

    func reconfirm(instanceName: String, type: ServiceType) {
        world.withLock { $0.directory.reconfirm(instanceName, type: type, on: $0.links.machines[machine]) }
    }
}
