/// Puts questions and their known answers into few datagrams (RFC 6762 §5.3, §7.2).
struct QueryPacker {
    /// Beyond its name, a question costs a type, a class and at worst a pointer.
    private static let questionBytes: Int = 6

    let family: Family
    private let budget: Int
    private var finished: [[UInt8]] = []
    private var questions: [DNSQuestion] = []
    private var known: [ResourceRecord] = []
    /// Measures the open datagram, with each question standing in as a record of its name.
    private var gauge: DNSMessageWriter

    init(family: Family, budget: Int) {
        (self.family, self.budget) = (family, budget)
        gauge = DNSMessageWriter(flags: .query, budget: budget)
    }

    var packets: [[UInt8]] { questions.isEmpty ? finished : finished + encode(questions, known) }

    mutating func add(_ question: DNSQuestion, knowing answers: [ResourceRecord]) {
        if append(question, answers) { return }
        if !questions.isEmpty { finished += encode(questions, known) }
        (questions, known, gauge) = ([], [], DNSMessageWriter(flags: .query, budget: budget))
        if append(question, answers) { return }
        // A record that needs fragments costs more to list than to hear again.
        let room: Int = budget - DNSMessage.headerLength - question.name.wireBytes.count - 2 * Self.questionBytes
        finished += encode([question], answers.filter { $0.type == .ptr || $0.data.uncompressedBytes.count < room })
    }

    private mutating func append(_ question: DNSQuestion, _ answers: [ResourceRecord]) -> Bool {
        let standIn: ResourceRecord = ResourceRecord(name: question.name, ttl: 0, data: .opt([]))
        guard gauge.append(whole: [standIn] + answers, to: .answer) else { return false }
        // The stand-in's TTL and length are bytes that a question does not have.
        gauge.budget += 6
        questions.append(question)
        known += answers
        return true
    }

    private func encode(_ questions: [DNSQuestion], _ known: [ResourceRecord]) -> [[UInt8]] {
        (try? DNSMessage(questions: questions, answers: known).encoded(budget: budget)) ?? []
    }
}
