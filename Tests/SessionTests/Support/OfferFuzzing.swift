@testable import Session

/// The rules that hold for any bytes as an offer: a summary as in `open`, and then the sender's side of the channel.
enum OfferFuzzing {
    struct Outcome: Equatable {
        /// Adjacent bytes are joined, so that the events do not depend on how the input was cut.
        var events: [OfferParser.Event] = []
        var error: SessionError?
    }

    static func split(_ input: [UInt8]) throws -> (summary: OfferSummary, channel: [UInt8]) {
        try FieldReader.reading(input) { fields throws(SessionError) in
            (try OfferSummary(reading: &fields), try fields.rest())
        }
    }

    static func parse(_ channel: [UInt8], of summary: OfferSummary, pieceSize: Int = .max) -> Outcome {
        var outcome = Outcome()
        do {
            var parser = try OfferParser(summary)
            for start in stride(from: 0, to: channel.count, by: pieceSize) {
                var piece = channel[start...].prefix(pieceSize)
                while let event = try parser.next(from: &piece) {
                    if case .bytes(let more) = event, case .bytes(let earlier) = outcome.events.last {
                        outcome.events[outcome.events.count - 1] = .bytes(earlier + more)
                    } else {
                        outcome.events.append(event)
                    }
                }
            }
        } catch {
            outcome.error = error
        }
        return outcome
    }

    static func brokenRule(_ input: [UInt8]) -> String? {
        if !StageRecord(input).placements.values.allSatisfy(isComponent) { return "a stored name is a path" }
        if (try? OfferOutcome(input, itemCount: 2))?.notes.contains(where: { $0.item >= 2 }) == true {
            return "an outcome is about no item"
        }
        guard let (summary, channel) = try? split(input), summary.excess == nil else { return nil }
        let outcome = parse(channel, of: summary)
        guard parse(channel, of: summary, pieceSize: 1 + channel.count % 7) == outcome else {
            return "the cut of the input changes its meaning"
        }
        return brokenNameRule(outcome.events) ?? brokenShapeRule(outcome.events, of: summary)
    }

    private static func isComponent(_ name: String) -> Bool {
        let bytes = Array(name.utf8)
        return (1...255).contains(bytes.count) && bytes != [46] && bytes != [46, 46]
            && !bytes.contains { $0 == 0 || $0 == 47 }
    }

    private static func brokenNameRule(_ events: [OfferParser.Event]) -> String? {
        for event in events {
            let name: FileName
            switch event {
            case .item(let item):
                name = FileName(offered: item.name)
                if name.text.utf8.first == 46 { return "an item is hidden" }
            case .entry(let entry) where entry.depth > 0: name = FileName(nested: entry.name)
            default: continue
            }
            let forms = [
                name.text, FileName.safe(name.text), name.portable.text, name.numbered(2), name.numbered(.max),
            ]
            guard forms.allSatisfy(isComponent) else { return "a name is no single path component" }
            if forms.joined().utf8.contains(where: { $0 < 32 || $0 == 127 }) { return "a name has a control character" }
        }
        return nil
    }

    /// The bounds are those of docs/reference/protocol.md.
    private static func brokenShapeRule(_ events: [OfferParser.Event], of summary: OfferSummary) -> String? {
        let isExact = summary.revision == .first
        func most(_ count: Int) -> Int { isExact ? count : count + count / 10 + 16 }
        var (items, files, folders, links, deepest) = (0, 0, 0, 0, 0)
        var (kept, position) = (UInt64(0), UInt64?.none)
        var sizes: [UInt64] = []
        for event in events {
            switch event {
            case .item: items += 1
            case .absent: (items, deepest) = (items - 1, 0)
            case .entry(let entry):
                guard entry.depth <= deepest else { return "an entry lies in no folder" }
                guard entry.attributes.mode <= 0o777 else { return "a mode has set-id bits" }
                deepest = entry.depth + (entry.kind == .folder ? 1 : 0)
                if entry.depth == 0 { items -= 1 }
                switch entry.kind {
                case .folder: folders += 1
                case .file:
                    files += 1
                    sizes.append(entry.attributes.size)
                case .link(let target):
                    links += 1
                    if let broken = brokenLinkRule(target, at: entry.depth) { return broken }
                }
            case .change(let attributes):
                guard !sizes.isEmpty else { return "a change belongs to no file" }
                (sizes[0], position) = (attributes.size, nil)
            case .content(let start, _):
                guard !sizes.isEmpty, position == nil, start <= sizes[0] else { return "content belongs to no file" }
                position = start
            case .bytes(let bytes):
                guard let old = position, bytes.count <= sizes[0] - old else { return "a file overruns its size" }
                position = old + UInt64(bytes.count)
            case .fileEnd(let end):
                guard !sizes.isEmpty else { return "an end belongs to no file" }
                let size = sizes.removeFirst()
                guard end != .whole || position == size || size == .max && !summary.isSizeKnown else {
                    return "a file ends early"
                }
                if end != .leftOut, size != .max { kept += size }
                position = nil
            case .end:
                let totals = OfferTotals(fileCount: files, folderCount: folders, size: kept)
                guard items == 0, sizes.isEmpty, !isExact || totals == summary.totals else {
                    return "an offer ends early"
                }
            }
            guard kept - min(kept, summary.totals.size) <= (isExact ? 0 : summary.totals.size / 10 + 1 << 20) else {
                return "the files are larger than announced"
            }
            guard items >= 0, files <= most(summary.totals.fileCount), folders <= most(summary.totals.folderCount),
                links <= most(summary.totals.linkCount)
            else { return "there are more entries than announced" }
        }
        return nil
    }

    private static func brokenLinkRule(_ target: String, at depth: Int) -> String? {
        guard depth > 0 else { return "an item is a link" }
        guard LinkTarget(target)?.staysInItem(fromDepth: depth) == true else { return nil }
        var level = depth - 1
        for name in target.utf8.split(separator: 47) where !name.elementsEqual([46]) {
            level += name.elementsEqual([46, 46]) ? -1 : 1
            if level < 0 || target.utf8.first == 47 { return "a link that is allowed leads outside" }
        }
        return nil
    }
}
