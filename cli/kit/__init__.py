"""The service's half of the test kit, which the client's pytest plug-in starts as `tellwell test-kit`.

What a test writes is often never committed, so no other connection can see it. The plug-in therefore reads Tellwell's
rows on the test's own connection, the real pipeline works on a copy of them here, and the result is written back.
"""
