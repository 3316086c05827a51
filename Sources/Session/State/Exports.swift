// A state is shared in a group, so one import is enough.
@_exported import Session
