// Package deploytest holds template.yaml to the code that it deploys, and the
// Terraform to the template. It has only tests, and they need nothing but Go.
package deploytest
