// Package integration checks the built product against tools that we did not
// write: SAM, LocalStack, ElasticMQ and Lambda's Runtime Interface Emulator.
// `make integration` installs them and runs its tests, on loopback, without Docker.
package integration
