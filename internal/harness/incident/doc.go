// Package incident tests peek's sweep and redrive together, against pollertest
// and in virtual time.
package incident
