// A test network hands out local peers, so one import is enough.
@_exported import Session
