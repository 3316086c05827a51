import MDNS

/// The live table of `browse`.
actor ServiceTable {
    private let title: String
    private let showsType: Bool
    private var services: [DiscoveredService.ID: DiscoveredService] = [:]
    private var pendingDraw: Task<Void, Never>?

    init(type: ServiceType?) {
        title = type.map { "Browsing \($0)" } ?? "Browsing every type"
        showsType = type == nil
    }

    func start() {
        Console.setWantsKeys(true)  // An echoed key would push the table out of place.
        draw()
    }

    func set(_ service: DiscoveredService?, for id: DiscoveredService.ID) {
        services[id] = service
        guard pendingDraw == nil else { return }
        // A burst of a thousand services is drawn a few times, not a thousand.
        pendingDraw = Task {
            guard (try? await Task.sleep(for: .milliseconds(40))) != nil, !Task.isCancelled else { return }
            pendingDraw = nil
            draw()
        }
    }

    /// Leaves the whole table on the screen, however long it is.
    func finish() {
        pendingDraw?.cancel()
        Console.hide(.table)
        guard !services.isEmpty else { return Console.note("Nothing found. 'peertool doctor' can tell why.") }
        let width: Int = Terminal.size(of: .standardOutput)?.columns ?? 80
        Console.print(lines: Self.table(of: sortedServices, showsType: showsType).lines(width: width - 1))
    }

    private var sortedServices: [DiscoveredService] {
        services.values.map { (key: "\($0.type) \($0.name.lowercased()) \($0.host)", service: $0) }
            .sorted { $0.key < $1.key }.map(\.service)
    }

    private func draw() {
        Console.show(.table) { [services = sortedServices, title, showsType] size in
            let shown: [DiscoveredService] = Array(services.prefix(max(0, size.rows - 2)))
            let hidden: String = shown.count < services.count ? ", \(services.count - shown.count) not shown" : ""
            let status: StyledText = "\("\(title): \(services.count) found\(hidden). Ctrl-C ends.", .dim)"
            return (shown.isEmpty ? [] : Self.table(of: shown, showsType: showsType).lines(width: size.columns)) + [
                status
            ]
        }
    }

    private static func table(of services: [DiscoveredService], showsType: Bool) -> Table {
        var columns: [Table.Column] = [
            Table.Column("NAME", atLeast: 16), Table.Column("ADDRESS", atLeast: 15), Table.Column("PORT", atLeast: 5),
            Table.Column("HOST", atLeast: 12), Table.Column("TXT", atLeast: 10),
        ]
        if showsType { columns.insert(Table.Column("TYPE", atLeast: 12), at: 1) }
        let rows: [[StyledText]] = services.map { service in
            let address: String = service.addresses.first?.description ?? ""
            return ["\(service.displayName, .cyan)"] + (showsType ? ["\(service.type)"] : [])
                + ["\(address)", "\(service.port)", "\(service.host.hostText)", "\(service.txt.text, .dim)"]
        }
        return Table(columns: columns, rows: rows)
    }
}
