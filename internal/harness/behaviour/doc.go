// Package behaviour tests the poller through its public API, against
// pollertest and in virtual time. Each file covers one subject.
package behaviour
