extension Cache {
    func knownAnswers(to question: Question, on link: LinkID, at now: Instant) -> [ResourceRecord] {
        index.answers(to: question, on: link).compactMap { self[$0].knownAnswer(at: now) }
    }

    /// Whether a unique answer is here, so that asking again could bring nothing new (RFC 6762 §5.2).
    func hasUniqueAnswer(to question: Question, on link: LinkID) -> Bool {
        index.others(named: question.name).contains { id in
            self[id].link == link && self[id].record.type == question.type && self[id].record.cacheFlush
                && self[id].isFresh
        }
    }

    /// Whether an NSEC record says that the name has no such type (RFC 6762 §6.1).
    ///
    /// Some responders list the missing types instead, so a list counts only beside a record that shows which way
    /// round to read it. A denial only ever ends a wait; it never hides a record.
    func isDenied(_ question: Question, on link: LinkID) -> Bool {
        let held: [CacheEntry.ID] = index.others(named: question.name).filter {
            self[$0].link == link && !self[$0].isLeaving
        }
        return held.contains { id in
            guard case .nsec(let denial) = self[id].record.data, question.type != .any else { return false }
            let types: [RecordType] = held.map { self[$0].record.type }.filter { $0 != .nsec }
            let isInverted: Bool = !types.contains(where: denial.contains)
            return !types.isEmpty && denial.contains(question.type) == isInverted
        }
    }

    func addresses(of host: DNSName, on link: LinkID) -> [InternetAddress] {
        index.others(named: host).compactMap { id in
            guard self[id].link == link, case .address(let address) = self[id].record.data else { return nil }
            return address
        }
    }
}
