// Package sdkfix holds the workarounds that the poller's calls through the AWS SDK share.
package sdkfix
