// A score board that outlives any player. One runs `swift run Quiz alice start`, and the others `swift run Quiz bob`.
// Type a number to score that many points.

import Foundation
import VicinityState

struct Quiz: SharedModel {
    static let name = "quiz"
    var scores: [String: Int] = [:]
}

struct Score: SharedAction {
    static let name = "score"
    var points: Int

    func apply(to quiz: inout Quiz, from player: PeerID) throws -> Int {
        guard (1...10).contains(points) else { throw CallFailure("a question has 1 to 10 points") }
        quiz.scores[player.displayName, default: 0] += points
        return quiz.scores[player.displayName, default: 0]
    }
}

func show(_ line: String) { FileHandle.standardOutput.write(Data((line + "\n").utf8)) }

let me = try LocalPeer(displayName: CommandLine.arguments.dropFirst().first ?? "anonymous")
let group = try PeerGroup(me, type: .init("quiz"), configuration: .init(inviting: .everyone, accepting: .everyone))
let quiz = try group.share(Quiz.self, actions: [Score.self])
try group.start()
if CommandLine.arguments.dropFirst(2).first == "start" { try await quiz.create(Quiz()) }
Task {
    for await now in quiz.changes {
        let scores = now.value.scores.map { "\($0.debugDescription) \($1)" }.sorted().joined(separator: ", ")
        show("\(now.status), hosted by \(now.host?.displayName.debugDescription ?? "nobody"): \(scores)")
        if let lost = quiz.lostValue.take() { show("lost: \(lost.scores)") }
    }
}
while let line = await withCheckedContinuation({ next in Thread { next.resume(returning: readLine()) }.start() }) {
    do { show("you have \(try await quiz.call(Score(points: Int(line) ?? 0)))") } catch { show("\(error)") }
}
await group.close()
