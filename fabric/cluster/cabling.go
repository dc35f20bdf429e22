package cluster

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/weftfabric/weft/fabric/cluster/internal/clusterpb"
	"github.com/weftfabric/weft/fabric/internal/textproto"
	"github.com/weftfabric/weft/internal/planner/spelling"
)

// cablingReader expands a cabling descriptor. The file spells out every instance, a cable takes two
// ports for good, and an error ends the expansion: so nested templates cannot blow up.
type cablingReader struct {
	*description
	lines      textproto.Lines
	templates  map[string]*clusterpb.Template
	nodes      map[string]*clusterpb.Node
	deployment *deployment    // nil if there is none
	mapped     map[uint32]int // the line that uses each host_id
	instances  []*instance
	plugged    map[socket]int // the line of the cable in each port
}

// deployment is the hosts of a deployment descriptor, by host_id.
type deployment struct {
	*description
	nodeTypes []string
}

// instance is a host, or else an instance of a template.
type instance struct {
	host     *describedHost
	children map[string]*instance
	cables   []*clusterpb.ConnectorEntry
	line     int // stands for those of built-in cables
}

// readCabling reads a cabling descriptor. One that has a single host needs no deployment descriptor.
func readCabling(f, hosts *file) (*Cluster, error) {
	r := &cablingReader{description: newDescription(f.path, Planned), nodes: builtInNodes(), mapped: map[uint32]int{}, plugged: map[socket]int{}}
	cabling := &clusterpb.CablingDescriptor{}
	if r.lines = r.decode(f.text, cabling); r.lines != nil {
		r.define(cabling)
	}
	if hosts != nil {
		if r.deployment = readDeployment(hosts); r.deployment.Any() {
			return nil, errors.Join(r.failure(), r.deployment.failure())
		}
		r.warnings = append(r.warnings, r.deployment.warnings...)
	}
	if !r.Any() {
		r.expand(cabling.RootInstance, nil)
	}
	for _, in := range r.instances { // only now, when the chips are known to be within the limit
		if !r.Any() {
			r.addLinks(in)
		}
	}
	if r.deployment != nil { // the hosts take its order
		r.hosts = nil
		for _, id := range slices.Sorted(maps.Keys(r.mapped)) {
			r.hosts = append(r.hosts, r.deployment.hosts[id])
		}
	}
	return r.cluster()
}

func readDeployment(f *file) *deployment {
	d, hosts := &deployment{description: newDescription(f.path, Planned)}, &clusterpb.DeploymentDescriptor{}
	if lines := d.decode(f.text, hosts); lines != nil {
		for _, host := range hosts.Hosts {
			d.addHost(lines[host], Place{host.Host, host.Hall, host.Aisle, int(host.Rack), int(host.ShelfU)}, "")
			d.nodeTypes = append(d.nodeTypes, host.NodeType)
		}
	}
	return d
}

// mapEntry is an entry of one of the schema's maps.
type mapEntry[V proto.Message] interface {
	proto.Message
	GetKey() string
	GetValue() V
}

// byKey refuses a repeated key, of which protobuf would keep the last in silence.
func byKey[V proto.Message, E mapEntry[V]](r *cablingReader, entries []E) map[string]V {
	values := make(map[string]V, len(entries))
	for _, entry := range entries {
		if _, repeated := values[entry.GetKey()]; repeated {
			r.Addf(r.lines[entry], "the key %.80q is given twice", entry.GetKey())
		} else if len(entry.GetKey()) > maxNameBytes {
			r.Addf(r.lines[entry], "this key is longer than the limit of %d bytes", maxNameBytes)
		} else if !entry.GetValue().ProtoReflect().IsValid() {
			r.Addf(r.lines[entry], "the key %.80q has no value", entry.GetKey())
		}
		values[entry.GetKey()] = entry.GetValue()
	}
	return values
}

// define takes in the templates and node types.
func (r *cablingReader) define(cabling *clusterpb.CablingDescriptor) {
	r.templates = byKey(r, cabling.GraphTemplates)
	for _, entry := range cabling.GraphTemplates {
		r.checkConnectors(entry.Value.GetInternalConnections())
	}
	maps.Copy(r.nodes, byKey(r, cabling.NodeDescriptors))
	for _, entry := range cabling.NodeDescriptors {
		r.checkConnectors(entry.Value.GetPortTypeConnections())
	}
	if cabling.RootInstance == nil {
		r.Addf(0, "the file lacks root_instance, which says what is built; is it cut short?")
	}
}

// expand adds the hosts of an instance, which is within instances of some other templates.
func (r *cablingReader) expand(at *clusterpb.Instance, within []string) *instance {
	name, line := at.TemplateName, r.lines[at]
	template := r.templates[name]
	if template == nil {
		r.Addf(line, "no graph template is named %.80q; the nearest name is %q", name, nearestKey(name, r.templates))
		return nil
	}
	within = append(within, name)
	self, mappings := &instance{children: map[string]*instance{}, cables: template.InternalConnections, line: line}, byKey(r, at.ChildMappings)
	for _, child := range template.Children {
		mapping, inner := mappings[child.Name], child.GraphRef.GetGraphTemplate()
		switch {
		case r.Any():
		case self.children[child.Name] != nil:
			r.Addf(r.lines[child], "the template %q has two children named %q", name, child.Name)
		case (child.NodeRef == nil) == (child.GraphRef == nil):
			r.Addf(r.lines[child], "a child needs either node_ref or graph_ref")
		case child.GraphRef != nil && slices.Contains(within, inner):
			r.Addf(r.lines[child], "the template %q contains itself", inner)
		case mapping == nil:
			r.Addf(line, "this instance of %q has no child_mappings for %.80q", name, child.Name)
		case child.NodeRef != nil && (mapping.HostId == nil || mapping.SubInstance != nil):
			r.Addf(r.lines[mapping], "%q is a host, so its mapping needs host_id alone", child.Name)
		case child.NodeRef != nil:
			self.children[child.Name] = r.addNode(child.NodeRef, mapping)
		case mapping.SubInstance == nil || mapping.HostId != nil || mapping.SubInstance.TemplateName != inner:
			r.Addf(r.lines[mapping], "%q is a graph, so its mapping needs only a sub_instance whose template_name is %.80q", child.Name, inner)
		default:
			self.children[child.Name] = r.expand(mapping.SubInstance, within)
		}
	}
	if r.Any() {
		return nil
	}
	for _, entry := range at.ChildMappings {
		if self.children[entry.Key] == nil {
			r.Addf(r.lines[entry], "the template %q has no child named %q", name, entry.Key)
		}
	}
	r.instances = append(r.instances, self)
	return self
}

func nearestKey[V any](name string, known map[string]V) string {
	return spelling.Nearest(name, slices.Sorted(maps.Keys(known)))
}

// addNode adds a host with its boards.
func (r *cablingReader) addNode(ref *clusterpb.Template_NodeRef, mapping *clusterpb.Instance_Mapping) *instance {
	nodeType, line := ref.NodeDescriptor, r.lines[ref]
	node := r.nodes[nodeType]
	if node == nil {
		r.Addf(line, "the node type %.80q is neither built in nor in node_descriptors; the nearest name is %q", nodeType, nearestKey(nodeType, r.nodes))
		return nil
	}
	if builtIn := r.lines[node] == 0; builtIn && strings.HasPrefix(nodeType, anyBlackholeGalaxy) && !strings.Contains(nodeType, "_REV_") {
		r.notef(0, "%s is taken to be rev A/B, as tt-metal does without hardware; to choose, write BH_GALAXY_REV_AB or BH_GALAXY_REV_C", anyBlackholeGalaxy)
	}
	host := r.findHost(r.lines[mapping], mapping.GetHostId(), nodeType)
	if host == nil {
		return nil
	}
	host.motherboard, host.line = node.Motherboard, r.lines[mapping]
	for _, entry := range node.Boards.GetBoard() {
		r.planBoard(r.lines[entry], host, entry.TrayId, entry.BoardType)
	}
	self := &instance{host: host, cables: node.PortTypeConnections, line: line}
	r.instances = append(r.instances, self)
	return self
}

// findHost returns the host with a host_id, or nil after an error.
func (r *cablingReader) findHost(line int, id uint32, nodeType string) *describedHost {
	switch other, taken := r.mapped[id]; {
	case taken:
		r.Addf(line, "host_id %d is also used at line %d", id, other)
	case r.deployment == nil && len(r.mapped) > 0:
		r.Addf(0, "is a cabling descriptor of several hosts, and does not name them; give its deployment descriptor too")
	case r.deployment == nil:
		r.mapped[id] = line
		r.hosts = []*describedHost{{name: fileStem(r.File), boards: map[uint32]*describedBoard{}}}
		return r.hosts[0]
	case int64(id) >= int64(len(r.deployment.hosts)):
		r.Addf(line, "host_id is %d, but %s lists only %d hosts, which count from 0", id, r.deployment.File, len(r.deployment.hosts))
	default:
		r.mapped[id] = line
		host := r.deployment.hosts[id]
		if deployed := r.deployment.nodeTypes[id]; deployed != "" && deployed != nodeType {
			r.notef(line, "%s is taken to be %q, but %s:%d gives it the node_type %.80q", host.name, nodeType, r.deployment.File, host.line, deployed)
		}
		return host
	}
	return nil
}
