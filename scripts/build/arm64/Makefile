# sam build picks this Makefile for Architecture=arm64.
build-PollerFunction:
	@sh "$$(dirname "$(MAKEFILE_LIST)")/../bootstrap.sh" arm64
