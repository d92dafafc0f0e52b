package httpshare

// NewTransportOver is NewTransport with a test's own network.
var NewTransportOver = newTransport
