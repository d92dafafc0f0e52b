// Package deploytest holds template.yaml to the code that it deploys. It has
// only tests, and they need nothing but Go.
package deploytest
