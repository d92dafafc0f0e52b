package deploytest

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/constant"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
)

const (
	module      = "github.com/poller/poller"
	sdkServices = "github.com/aws/aws-sdk-go-v2/service/"
)

// entryPoints are where a function starts: in the stock binary, and in a user's own.
var entryPoints = []string{module + "/cmd/poller.serveLambda", module + ".Start", module + ".StartBatch"}

// needs is what some code asks of its deployment, each with a place that asks.
type needs struct {
	actions, variables map[string]token.Position
}

// A declaration is a top-level name, or a method.
type declaration struct {
	nodes []ast.Node
	info  *types.Info
}

type program struct {
	files        *token.FileSet
	declarations map[string]*declaration // by package path and name; a method's is its type's, a dot and its own
	methods      map[string][]string     // their names, by type
	named        map[string]bool         // each method that the module uses anywhere
	inits        []string
}

var loadOnce = sync.OnceValues(loadProgram)

// needsOf follows every reference from the entry points.
func needsOf(t *testing.T, entries ...string) needs {
	t.Helper()
	p, err := loadOnce()
	if err != nil {
		t.Fatal(err)
	}
	w := walk{p: p, found: needs{map[string]token.Position{}, map[string]token.Position{}}, seen: map[string]bool{}, named: map[string]bool{}}
	for _, name := range entries {
		if p.declarations[name] == nil {
			t.Fatalf("the entry point %s is gone", name)
		}
		w.visit(name)
	}
	for _, name := range p.inits {
		w.visit(name)
	}
	for before := 0; before < len(w.seen); {
		before = len(w.seen)
		w.visitMethods()
	}
	return w.found
}

// A walk is the declarations reached so far, and the methods that they name.
type walk struct {
	p           *program
	found       needs
	seen, named map[string]bool
}

func (w walk) visit(name string) {
	d := w.p.declarations[name]
	if d == nil || w.seen[name] {
		return
	}
	w.seen[name] = true
	for _, top := range d.nodes {
		for node := range ast.Preorder(top) {
			if action := actionOf(d.info, node); action != "" {
				w.found.actions[action] = w.p.files.Position(node.Pos())
			}
			if variable := variableOf(d.info, node); variable != "" {
				w.found.variables[variable] = w.p.files.Position(node.Pos())
			}
			w.named[methodOf(d.info, node)] = true
			w.visit(referenceOf(d.info, node))
		}
	}
}

// visitMethods counts a method once its type is reached, since it may be called
// through an interface. It leaves out one that is named only by code that is not
// reached, such as a command of the command line.
func (w walk) visitMethods() {
	for owner, methods := range w.p.methods {
		for _, method := range methods {
			if full := owner + "." + method; w.named[full] || w.seen[owner] && (w.named[method] || !w.p.named[full]) {
				w.visit(full)
			}
		}
	}
}

// methodOf names the method that node uses: as its declaration is named, or by
// its name alone if it is an interface's.
func methodOf(info *types.Info, node ast.Node) string {
	id, _ := node.(*ast.Ident)
	function, ok := info.Uses[id].(*types.Func)
	if !ok || function.Signature().Recv() == nil {
		return ""
	}
	receiver := function.Signature().Recv().Type()
	if types.IsInterface(receiver) {
		return function.Name()
	}
	owner, _, _ := strings.Cut(strings.TrimPrefix(receiver.String(), "*"), "[")
	return owner + "." + function.Name()
}

func referenceOf(info *types.Info, node ast.Node) string {
	id, _ := node.(*ast.Ident)
	if used := info.Uses[id]; used != nil && used.Pkg() != nil && used.Parent() == used.Pkg().Scope() {
		return used.Pkg().Path() + "." + used.Name()
	}
	return ""
}

var sdkInput = regexp.MustCompile(`^\*` + regexp.QuoteMeta(sdkServices) + `(\w+)\.(\w+?)(?:Batch)?Input$`)

// actionOf names the IAM action, if node uses a function that takes an SDK
// input: a client's method, an interface's, or a paginator.
func actionOf(info *types.Info, node ast.Node) string {
	id, _ := node.(*ast.Ident)
	function, ok := info.Uses[id].(*types.Func)
	if !ok {
		return ""
	}
	for param := range function.Signature().Params().Variables() {
		if m := sdkInput.FindStringSubmatch(param.Type().String()); m != nil {
			return strings.Replace(m[1]+":"+m[2], "lambda:Invoke", "lambda:InvokeFunction", 1)
		}
	}
	return ""
}

var (
	variableName = regexp.MustCompile(`^(POLLER|AWS)_[A-Z0-9_]+$`)
	lookUpName   = regexp.MustCompile(`(?i)(getenv|lookupenv)$`)
)

// variableOf names the variable, if node looks one up by a constant or spells
// one out for a later look-up, as a setting's declaration does.
func variableOf(info *types.Info, node ast.Node) string {
	constantText := func(e ast.Expr) string {
		if value := info.Types[e].Value; value != nil && value.Kind() == constant.String {
			return constant.StringVal(value)
		}
		return ""
	}
	if call, ok := node.(*ast.CallExpr); ok && len(call.Args) == 1 && lookUpName.MatchString(types.ExprString(call.Fun)) {
		return constantText(call.Args[0])
	}
	if e, ok := node.(ast.Expr); ok && variableName.MatchString(constantText(e)) {
		return constantText(e)
	}
	return ""
}

type listedPackage struct {
	ImportPath, Dir, Export string
	GoFiles                 []string
}

// loadProgram type-checks this module's part of the stock binary.
func loadProgram() (*program, error) {
	list := exec.Command("go", "list", "-export", "-deps", "-json=ImportPath,Dir,Export,GoFiles", module+"/cmd/poller") //nolint:noctx // shared by tests, so it has no context of its own
	list.Stderr = os.Stderr
	out, err := list.Output()
	if err != nil {
		return nil, err
	}
	p := &program{files: token.NewFileSet(), declarations: map[string]*declaration{}, methods: map[string][]string{}, named: map[string]bool{}}
	exports := map[string]string{}
	imports := importer.ForCompiler(p.files, "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	// A package is listed after its dependencies.
	for packages := json.NewDecoder(bytes.NewReader(out)); packages.More(); {
		var pkg listedPackage
		if err := packages.Decode(&pkg); err != nil {
			return nil, err
		}
		exports[pkg.ImportPath] = pkg.Export
		if strings.HasPrefix(pkg.ImportPath, module) {
			if err := p.add(pkg, imports); err != nil {
				return nil, err
			}
		}
	}
	return p, nil
}

func (p *program) add(pkg listedPackage, imports types.Importer) error {
	// Reading the directory makes go test's cache notice a new file.
	if _, err := os.ReadDir(pkg.Dir); err != nil {
		return err
	}
	var files []*ast.File
	for _, name := range pkg.GoFiles {
		file, err := parser.ParseFile(p.files, filepath.Join(pkg.Dir, name), nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		files = append(files, file)
	}
	info := &types.Info{Uses: map[*ast.Ident]types.Object{}, Types: map[ast.Expr]types.TypeAndValue{}}
	if _, err := (&types.Config{Importer: imports}).Check(pkg.ImportPath, p.files, files, info); err != nil {
		return err
	}
	declare := func(name string, node ast.Node) {
		if owner, method, ok := strings.Cut(name, "."); ok {
			owner = pkg.ImportPath + "." + owner
			p.methods[owner] = append(p.methods[owner], method)
		}
		name = pkg.ImportPath + "." + name
		if p.declarations[name] == nil {
			p.declarations[name] = &declaration{info: info}
		}
		p.declarations[name].nodes = append(p.declarations[name].nodes, node)
	}
	for _, file := range files {
		for _, decl := range file.Decls {
			eachName(decl, declare)
		}
	}
	for id := range info.Uses {
		p.named[methodOf(info, id)] = true
	}
	p.inits = append(p.inits, pkg.ImportPath+".init")
	return nil
}

func eachName(decl ast.Decl, declare func(name string, node ast.Node)) {
	switch decl := decl.(type) {
	case *ast.FuncDecl:
		name := decl.Name.Name
		if decl.Recv != nil {
			owner, _, _ := strings.Cut(strings.TrimPrefix(types.ExprString(decl.Recv.List[0].Type), "*"), "[")
			name = owner + "." + name
		}
		declare(name, decl)
	case *ast.GenDecl:
		for _, spec := range decl.Specs {
			switch spec := spec.(type) {
			case *ast.TypeSpec:
				declare(spec.Name.Name, spec)
			case *ast.ValueSpec:
				for _, name := range spec.Names {
					declare(name.Name, spec)
				}
			}
		}
	}
}
