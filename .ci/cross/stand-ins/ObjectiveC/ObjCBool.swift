public struct ObjCBool {}
