package cycle

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// A field that two types write is how stages come to depend on each other's order.
func TestEachFieldHasOneOwner(t *testing.T) {
	files, info := parsePackage(t)
	writers := map[string]map[string]bool{}
	for _, file := range files {
		for _, decl := range file.Decls {
			method, ok := decl.(*ast.FuncDecl)
			if !ok || method.Recv == nil {
				continue
			}
			for _, field := range fieldsWritten(method, info) {
				if writers[field] == nil {
					writers[field] = map[string]bool{}
				}
				writers[field][typeName(info.TypeOf(method.Recv.List[0].Type))] = true
			}
		}
	}
	equal(t, "lane.next is seen", len(writers["lane.next"]) > 0, true)
	for _, field := range slices.Sorted(maps.Keys(writers)) {
		of, _, _ := strings.Cut(field, ".")
		delete(writers[field], of)
		if others := slices.Sorted(maps.Keys(writers[field])); len(others) > 1 || len(others) == 1 && !slices.Contains(records, of) {
			t.Errorf("%s is written by %v", field, others)
		}
	}
}

// records pass from part to part. Each of their fields may be written by one other type.
var records = strings.Fields(`message cycle call poll parting spot question traffic
	Outcome Result Status failedMessage failure terms snapshot forecast load`)

// parsePackage resolves the package's own types, and leaves imported ones unknown.
func parsePackage(t *testing.T) (files []*ast.File, info *types.Info) {
	t.Helper()
	names, _ := filepath.Glob("*.go")
	set := token.NewFileSet()
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		file, err := parser.ParseFile(set, name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, file)
	}
	info = &types.Info{Types: map[ast.Expr]types.TypeAndValue{}, Selections: map[*ast.SelectorExpr]*types.Selection{}}
	_, _ = (&types.Config{Error: func(error) {}}).Check("cycle", set, files, info)
	return files, info
}

// fieldsWritten names, as type.field, what a method assigns to or counts up or down.
func fieldsWritten(method *ast.FuncDecl, info *types.Info) (fields []string) {
	for node := range ast.Preorder(method) {
		var targets []ast.Expr
		switch node := node.(type) {
		case *ast.AssignStmt:
			targets = node.Lhs
		case *ast.IncDecStmt:
			targets = []ast.Expr{node.X}
		}
		for _, target := range targets {
			if index, ok := target.(*ast.IndexExpr); ok {
				target = index.X
			}
			if field, ok := target.(*ast.SelectorExpr); ok && info.Selections[field] != nil {
				fields = append(fields, typeName(info.Selections[field].Recv())+"."+field.Sel.Name)
			}
		}
	}
	return fields
}

func typeName(t types.Type) string {
	return strings.TrimLeft(strings.Replace(t.String(), "cycle.", "", 1), "*")
}
