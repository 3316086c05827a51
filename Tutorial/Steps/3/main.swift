import Session

await play(try Game(LocalPeer(displayName: playerName)))
