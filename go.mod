module github.com/edgehistorian/app-historian

go 1.26.8

require (
	github.com/eclipse/paho.golang v0.24.0 // indirect
	github.com/edgexfoundry/app-functions-sdk-go/v3 v3.1.1 // indirect
	github.com/edgexfoundry/go-mod-bootstrap/v3 v3.1.0 // indirect
	github.com/edgexfoundry/go-mod-core-contracts/v3 v3.1.0 // indirect
	github.com/edgexfoundry/go-mod-messaging/v3 v3.1.0 // indirect
	github.com/go-faster/errors v0.7.1 // indirect
	github.com/go-faster/jx v1.2.0 // indirect
	github.com/segmentio/asm v1.2.1 // indirect
	github.com/syndtr/goleveldb v1.0.1-0.20210819022825-2ae1ddf74ef7 // indirect
	golang.org/x/sys v0.20.0 // indirect
)
