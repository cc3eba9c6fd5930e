"""Go: modules, `go test` and declarations."""
