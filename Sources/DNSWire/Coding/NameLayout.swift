/// How one name was, or is to be, written.
package enum NameLayout: Equatable, Sendable {
    /// The encoder chooses.
    case automatic
    /// Every label spelled out.
    case uncompressed
    /// This many labels spelled out, then a pointer to `offset` in the message.
    case pointer(afterLabels: UInt8, offset: UInt16)
}

/// The layouts of the names of one record or question.
///
/// All values are equal, so that the types which hold one compare by meaning alone.
package struct NameLayouts: Hashable, Sendable {
    package var owner: NameLayout = .automatic
    /// The name inside the record's data; of two, the first.
    package var data: NameLayout = .automatic
    /// The second name, such as an SOA record's mailbox.
    package var mailbox: NameLayout = .automatic

    package static func == (left: NameLayouts, right: NameLayouts) -> Bool { true }

    package func hash(into hasher: inout Hasher) {}
}
