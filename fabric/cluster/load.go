package cluster

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/weftfabric/weft/fabric/internal/input"
)

// Load reads a cluster. The paths are captures of hosts, folders of them and mapping files that list
// them by rank; or else one factory or global system descriptor, or a cabling descriptor and its
// deployment descriptor, or a folder of these. A file is known by its content, and read once
// however often it is named. The error lists what is wrong with all the files, one
// "file:line: message" to a line, and up to 50 for each.
//
// A file may have 16 MiB and 2,097,152 values with aliases expanded, and nest 64 messages or 32 levels of YAML.
// A cluster may have 262,144 chips and 4,194,304 links. A name in a descriptor has at most 255 bytes.
func Load(paths ...string) (*Cluster, error) {
	if len(paths) == 0 {
		return nil, errors.New("no cluster file was given")
	}
	l := newLoader()
	for _, path := range paths {
		l.addPath(path)
	}
	return l.cluster()
}

// LoadPair reads two clusters from a list of paths, as weft diff does. Each cluster is
// one path, or else a cabling descriptor and its deployment descriptor in either order.
func LoadPair(paths ...string) (first, second *Cluster, err error) {
	if len(paths) < 2 || len(paths) > 4 {
		return nil, nil, fmt.Errorf("two clusters take from 2 to 4 paths, not %d", len(paths))
	}
	// A pipe can be read only once, so each path keeps what its own loader found.
	loaders := make([]*loader, len(paths))
	var reading sync.WaitGroup
	for i, path := range paths {
		loaders[i] = newLoader()
		reading.Go(func() { loaders[i].addPath(path) })
	}
	reading.Wait()
	var problems []error
	for _, l := range loaders {
		problems = append(problems, l.problems...)
	}
	if err := errors.Join(problems...); err != nil {
		return nil, nil, err
	}
	var splits []int
	for at := 1; at < len(paths); at++ {
		if isOneCluster(loaders[:at]) && isOneCluster(loaders[at:]) {
			splits = append(splits, at)
		}
	}
	if len(splits) != 1 {
		return nil, nil, fmt.Errorf("cannot tell two clusters in these %d paths: each is one file or folder, or a cabling descriptor beside its own deployment descriptor", len(paths))
	}
	side := func(loaders []*loader) (*Cluster, error) {
		for _, l := range loaders[1:] {
			loaders[0].descriptors = append(loaders[0].descriptors, l.descriptors...)
		}
		return loaders[0].cluster()
	}
	first, firstErr := side(loaders[:splits[0]])
	second, secondErr := side(loaders[splits[0]:])
	if err := errors.Join(firstErr, secondErr); err != nil {
		return nil, nil, err
	}
	return first, second, nil
}

func isOneCluster(loaders []*loader) bool {
	has := func(kind input.Kind) bool {
		return slices.ContainsFunc(loaders, func(l *loader) bool {
			return len(l.captures) == 0 && len(l.descriptors) == 1 && l.descriptors[0].kind == kind
		})
	}
	return len(loaders) == 1 || len(loaders) == 2 && has(input.Cabling) && has(input.Deployment)
}

// Parse reads a cluster from one file in memory. The name stands for the file, and so names a captured host.
func Parse(name string, data []byte) (*Cluster, error) {
	f, err := newFile(name, data)
	if err != nil {
		return nil, err
	}
	if f.kind == input.Mapping {
		return nil, fmt.Errorf("%s: is a mapping file, whose captures only Load can find", name)
	}
	l := newLoader()
	l.add(f)
	c, err := l.cluster()
	if err == nil && f.kind == input.Capture { // a capture in memory cannot serve as a mock
		c.Files = nil
	}
	return c, err
}

// file is a file whose kind is known.
type file struct {
	path string
	kind input.Kind
	text []byte
	yaml *document // if that is its syntax
}

func newFile(path string, data []byte) (*file, error) {
	text, err := input.Text(path, data, maxFileBytes)
	if err != nil {
		return nil, err
	}
	f := &file{path: path, kind: input.KindOf(text), text: text}
	if !slices.Contains([]input.Kind{input.Unknown, input.Capture, input.Mapping, input.Global}, f.kind) {
		return f, nil
	}
	if f.yaml, err = parseDocument(path, text); err != nil {
		return nil, err
	}
	switch {
	case f.yaml.keys[mappingKey] != nil:
		f.kind = input.Mapping
	case f.yaml.keys[hostsKey] != nil:
		f.kind = input.Global
	case f.kind != input.Global:
		f.kind = input.Capture
	}
	return f, nil
}

type loader struct {
	captures     []*capture
	descriptors  []*file
	seen         map[string]bool // files, by their real paths
	chips, links int
	warnings     []Warning
	problems     []error
}

func newLoader() *loader { return &loader{seen: map[string]bool{}} }

func (l *loader) failed(err error) bool {
	if err != nil {
		l.problems = append(l.problems, err)
	}
	return err != nil
}

func (l *loader) overLimit() bool { return l.chips > maxChips || l.links > maxLinks }

func (l *loader) addPath(path string) {
	if isFolder(path) {
		l.addFolder(path)
	} else if f := l.read(path); f != nil {
		l.add(f)
	}
}

// read returns nil for a file that is in error, or has been read before.
func (l *loader) read(path string) *file {
	real := realPath(path)
	if l.seen[real] || l.overLimit() {
		return nil
	}
	l.seen[real] = true
	data, err := input.ReadFile(path, maxFileBytes)
	if l.failed(err) {
		return nil
	}
	f, err := newFile(path, data)
	if l.failed(err) {
		return nil
	}
	l.seen[real] = f.kind != input.Mapping // which a folder may pass over
	return f
}

func (l *loader) add(f *file) {
	switch {
	case f.kind == input.Capture:
		l.addCapture(f.yaml)
	case f.kind == input.Mapping:
		l.addMapping(f.yaml)
	case f.kind.IsCluster():
		l.descriptors = append(l.descriptors, f)
	case f.kind == input.MeshGraph:
		l.failed(fmt.Errorf("%s: is a mesh graph descriptor, not a cluster file; the arguments may be swapped: the cluster comes after the descriptor, if the command takes one", f.path))
	default:
		l.failed(fmt.Errorf("%s: is %s, not a cluster file that Weft reads", f.path, f.kind))
	}
}

func (l *loader) addCapture(d *document) {
	host, err := readCapture(d)
	if l.failed(err) {
		return
	}
	l.captures = append(l.captures, host)
	l.chips += len(host.chips)
	l.links += len(host.local) + len(host.remote)
	if l.overLimit() {
		l.failed(fmt.Errorf("%s: with this host the cluster passes the limit of %d chips or %d links", d.File, maxChips, maxLinks))
	}
}

func realPath(path string) string {
	if real, err := filepath.EvalSymlinks(path); err == nil {
		path = real
	}
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}

// cluster returns what all that was added describes.
func (l *loader) cluster() (*Cluster, error) {
	if err := errors.Join(l.problems...); err != nil {
		return nil, err
	}
	if len(l.descriptors) > 0 {
		return l.described()
	}
	c, err := join(l.captures)
	if err != nil {
		return nil, err
	}
	c.Warnings = append(l.warnings, c.Warnings...)
	c.Files = map[string]string{}
	for h, host := range hostNames(l.captures) {
		c.Files[host] = l.captures[h].file
	}
	return c, nil
}

// described reads the descriptors, which must be one account of the whole cluster.
func (l *loader) described() (*Cluster, error) {
	files := l.descriptors
	if len(l.captures) > 0 && len(files) == 1 && files[0].kind == input.Deployment {
		return nil, fmt.Errorf("%s: is a deployment descriptor, which goes with its cabling descriptor, and not with captures such as %s", files[0].path, l.captures[0].file)
	}
	if len(l.captures) > 0 {
		return nil, fmt.Errorf("%s: is %s, which describes a whole cluster and cannot be joined with captures such as %s; give one or the other", files[0].path, files[0].kind, l.captures[0].file)
	}
	if len(files) > 1 && files[0].kind == input.Deployment {
		files[0], files[1] = files[1], files[0]
	}
	var deployment *file
	if len(files) > 1 && files[0].kind == input.Cabling && files[1].kind == input.Deployment {
		deployment = files[1]
		files = slices.Delete(files, 1, 2)
	}
	switch f := files[0]; {
	case len(files) > 1:
		return nil, fmt.Errorf("%s: is %s, and %s is %s; a cluster is one system descriptor, or one cabling descriptor with one deployment descriptor", f.path, f.kind, files[1].path, files[1].kind)
	case f.kind == input.Deployment:
		return nil, fmt.Errorf("%s: is a deployment descriptor, which only names hosts; give its cabling descriptor too", f.path)
	case f.kind == input.Cabling:
		return readCabling(f, deployment)
	case f.kind == input.Factory:
		return readFactory(f)
	default:
		return readGlobal(f.yaml)
	}
}
