// Package docstest checks the links of the README and of docs. It has only tests.
package docstest
