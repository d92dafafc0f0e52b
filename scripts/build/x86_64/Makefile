# sam build picks this Makefile for Architecture=x86_64.
build-PollerFunction:
	@sh "$$(dirname "$(MAKEFILE_LIST)")/../bootstrap.sh" amd64
