import Session
import VicinityState

@MainActor func play(_ game: Game) async {
    Task { await showWhoComesAndGoes(in: game.group) }
    Task {
        for await change in game.pile.changes where change.status == .current { show(change.value.summary) }
    }

    show("type new to begin, then 1, 2 or 3")
    while let line = await nextLine() {
        do {
            if line == "new" {
                try await game.pile.create(Pile())
            } else if game.pile.status == .waiting {
                show("there is no pile yet; type new")
            } else {
                try await game.pile.call(Take(count: Int(line) ?? 0))
            }
        } catch {
            show((error as? CallError)?.failureText ?? "\(error)")
        }
    }
    await game.group.close()
}
