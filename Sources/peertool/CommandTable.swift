extension Command {
    /// Every command, in the order of the help. Parsing, help and completions all come from here.
    static let all: [Command] = [
        DecodeCommand.command,
        EncodeCommand.command,
        BrowseCommand.command,
        PublishCommand.command,
        ResolveCommand.command,
        QueryCommand.command,
        MonitorCommand.command,
        AdvertiseCommand.command,
        ConnectCommand.command,
        ReceiveCommand.command,
        SendCommand.command,
        ChatCommand.command,
        KnownCommands.list,
        KnownCommands.forget,
        TrustCommands.list,
        TrustCommands.forget,
        TrustCommands.ticket,
        TrustCommands.withdraw,
        LinkServeCommand.command,
        LinkConnectCommand.command,
        DoctorCommand.command,
        BenchCommand.command,
        .completions,
    ]
}
