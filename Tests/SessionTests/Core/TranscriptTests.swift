import Testing

@testable import Session

/// Checks the wire format against recordings of an independent implementation.
struct TranscriptTests {
    static let names = ["encrypted", "shared-key", "plaintext"]

    @Test(arguments: names, [Role.inviter, .receiver])
    func theHandshakeAndEveryRecordMatchByteForByte(name: String, role: Role) throws {
        let transcript = try Transcript(name)
        let (end, other) = (try transcript.end(role), role == .inviter ? Role.receiver : .inviter)
        end.feed(transcript.handshakeBytes(from: other))
        #expect(end.takeOutput() == transcript.handshakeBytes(from: role))
        let them = role == .inviter ? transcript.receiver : transcript.inviter
        #expect(
            end.connection.negotiation?.peer.fingerprint == them.fingerprint && end.connection.peerName == them.name)
        #expect(end.connection.negotiation?.isEncrypted == transcript.isEncrypted)
        for record in transcript.records where record.from == "\(role)" {
            end.writeRecord(content: record.content.bytes)
            #expect(end.takeOutput() == record.bytes.bytes)
        }
    }

    @Test func everyFrameDecodesToItsTypeAndEncodesToItsBytes() throws {
        for record in try Transcript("encrypted").records {
            let frames = try FieldReader.reading(record.content.bytes) { reader throws(SessionError) in
                var frames: [Frame?] = []
                while reader.remaining > 0 { frames.append(try Frame.read(from: &reader)) }
                return frames
            }
            #expect(
                frames.map { $0.map { String("\($0)".prefix { $0 != "(" }) } ?? "unknown" } == record.frames.map(\.type)
            )
            guard record.frames.allSatisfy({ $0.extra == nil }) else { continue }
            #expect(frames.reduce(into: []) { $1?.write(to: &$0) } == record.content.bytes)
        }
    }

    @Test(arguments: names)
    func bothRolesFollowTheConversation(name: String) throws {
        let transcript = try Transcript(name)
        let receiver = try replay(transcript, as: .receiver, pieces: [transcript.allBytes(from: .inviter)[...]])
        #expect(receiver.connection.negotiation?.comparisonCode == transcript.comparisonCode)
        #expect(receiver.events.contains(.connection(.context(Array("open sesame".utf8)))))
        #expect(receiver.messages == [Array("hello".utf8)] && receiver.data(on: 1) == Array("up".utf8))
        #expect(receiver.ending?.code == .peerLeft)

        let inviter = try replay(transcript, as: .inviter, pieces: [transcript.allBytes(from: .receiver)[...]])
        #expect(inviter.connection.negotiation?.comparisonCode == transcript.comparisonCode)
        #expect(inviter.messages == [Array("hello back!".utf8), []] && inviter.ending == nil)
    }

    @Test(arguments: [Role.inviter, .receiver])
    func splittingOrCuttingAtEveryPointGivesTheSameEventsOrTheirStart(role: Role) throws {
        let transcript = try Transcript("shared-key")
        let bytes = transcript.allBytes(from: role == .inviter ? .receiver : .inviter)
        let whole = try replay(transcript, as: role, pieces: [bytes[...]]).events
        for point in bytes.indices {
            #expect(try replay(transcript, as: role, pieces: [bytes[..<point], bytes[point...]]).events == whole)
            let cut = try replay(transcript, as: role, pieces: [bytes[..<point]])
            cut.connection.transportEnded(cause: nil)
            cut.collectEvents()
            #expect(cut.ending?.code == .connectionLost && whole.starts(with: cut.events.dropLast()))
        }
    }

    @Test func datagramsMatchByteForByte() throws {
        for datagram in try Transcript("encrypted").datagrams {
            let content = datagram.kind == 0 ? DatagramPath.Content.probe : .message(datagram.body.bytes)
            var path = try DatagramPath(ownKey: datagram.key.bytes)
            try path.setPeerKey(datagram.key.bytes)
            #expect(datagram.bytes.bytes.withUnsafeBytes { path.open($0) } == content)
            guard datagram.counter < 2 else { continue }
            #expect(try (0...datagram.counter).map { _ in try path.seal(content) }.last == datagram.bytes.bytes)
        }
    }

    @Test func theKeyChangesAfter65536Records() throws {
        struct Vector: Decodable { let key, content, record65535, record65536: Transcript.Hex }
        let vector: Vector = try Transcript.fixture("rekey")
        var sending = RecordCipher(cipher: try AESGCM(key: vector.key.bytes))
        var receiving = RecordCipher(cipher: try AESGCM(key: vector.key.bytes))
        var lastTwo: [[UInt8]] = []
        for counter in 0...65_536 {
            var record = vector.content.bytes
            try sending.seal(&record, from: 0)
            if counter >= 65_535 { lastTwo.append(record) }
            _ = try record.withUnsafeMutableBytes { try receiving.open($0) }
        }
        #expect(lastTwo == [vector.record65535.bytes, vector.record65536.bytes])
    }

    /// Plays one side's app. The recording does not wait for it, so a piece is held where the real peer would have waited.
    private func replay(_ transcript: Transcript, as role: Role, pieces: [ArraySlice<UInt8>]) throws
        -> ConnectionEnd
    {
        let end = try transcript.end(role)
        let other = role == .inviter ? Role.receiver : .inviter
        var pauses = [transcript.handshakeBytes(from: other).count]
        for record in transcript.records where record.from == "\(other)" {
            pauses.append(pauses.last! + record.bytes.bytes.count)
        }
        for var piece in pieces {
            while !piece.isEmpty {
                let stop = min(piece.endIndex, pauses.first { $0 > piece.startIndex }!)
                end.feed(piece[..<stop])
                piece = piece[stop...]
                end.invite()
                end.connection.sendContext([])
                end.accept()
                end.confirm()
                end.collectEvents()
            }
        }
        return end
    }
}
