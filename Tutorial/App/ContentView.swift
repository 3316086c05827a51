import Session
import SwiftUI
import VicinityState

struct ContentView: View {
    @State private var game: Game?
    @State private var problem = ""

    var body: some View {
        VStack {
            if let pile = game?.pile {
                if pile.status == .waiting {
                    Button("New game") { attempt { try await pile.create(Pile()) } }
                } else {
                    Text(pile.value.summary)
                    ForEach([1, 2, 3], id: \.self) { count in
                        Button("Take \(count)") { attempt { try await pile.call(Take(count: count)) } }
                    }
                    .disabled(pile.status != .current)
                }
            }
            Text(problem)
        }
        .onAppear {
            if game == nil { attempt { game = try Game(LocalPeer(displayName: "Player \(Int.random(in: 1...99))")) } }
        }
    }

    private func attempt(_ work: @escaping @MainActor () async throws -> Void) {
        problem = ""
        Task {
            do { try await work() } catch { problem = (error as? CallError)?.failureText ?? "\(error)" }
        }
    }
}
