package mgd

import (
	"fmt"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/weftfabric/weft/fabric/mgd/internal/mgdpb"
)

// gridDescriptor is what mesh and switch descriptors have in common.
type gridDescriptor interface {
	proto.Message
	GetName() string
	GetArch() mgdpb.Architecture
	GetDeviceTopology() *mgdpb.TorusTopology
	GetChannels() *mgdpb.Channels
	GetExpressConnections() []*mgdpb.ExpressConnection
}

// readGrid checks a mesh or switch descriptor. If its shape is unusable, the mesh has no chips.
func (r *reader) readGrid(k kind, d gridDescriptor) Mesh {
	owner := fmt.Sprintf("%s %q", k, d.GetName())
	m := Mesh{Name: d.GetName(), Switch: k == kindSwitch, HostRows: 1, HostCols: 1}
	m.Channels = r.readChannels(d, owner, d.GetChannels())
	r.readArch(d, owner)
	shaped := r.readShape(&m, d, owner)
	mesh, isMesh := d.(*mgdpb.MeshDescriptor)
	if isMesh {
		r.readHosts(&m, mesh, owner)
	}
	if !shaped {
		return m
	}
	express := expressSet{mesh: &m, seen: map[Pair]bool{}, ends: map[int]int{}}
	for _, c := range d.GetExpressConnections() {
		src, dst := int(c.GetSrc()), int(c.GetDst())
		switch {
		case min(src, dst) < 0 || max(src, dst) >= m.Chips():
			r.errorf(c, "%s: express_connections joins chips %d and %d, but chip ids run from 0 to %d", owner, src, dst, m.Chips()-1)
		case src == dst:
			r.errorf(c, "%s: express_connections joins chip %d to itself", owner, src)
		default:
			express.add(src, dst)
		}
	}
	if !isMesh {
		return m
	}
	if len(mesh.ExpressConnections) > 0 {
		r.beyond(mesh.ExpressConnections[0], "express_connections on a mesh")
	}
	r.readExpressLinks(&express, mesh, owner)
	if d.GetArch() == mgdpb.Architecture_WORMHOLE_B0 && m.Chips()%2 == 1 && m.Chips() > 1 {
		r.beyond(d.GetDeviceTopology(), "a Wormhole mesh whose two dimensions are both odd")
	}
	return m
}

func (r *reader) readChannels(parent proto.Message, owner string, c *mgdpb.Channels) Channels {
	if c == nil {
		r.errorf(parent, "%s: channels is missing", owner)
		return Channels{}
	}
	if c.Count <= 0 || c.Count > maxCount {
		r.errorf(c, "%s: channels.count is %d; it must be from 1 to %d", owner, c.Count, maxCount)
	}
	channels := Channels{Count: int(c.Count), Policy: Strict, Defaulted: c.Policy == nil}
	switch {
	case c.GetPolicy() == mgdpb.Policy_RELAXED:
		channels.Policy = Relaxed
	case c.Policy != nil && c.GetPolicy() != mgdpb.Policy_STRICT:
		r.errorf(c, "%s: channels.policy is %v; it must be STRICT or RELAXED", owner, c.GetPolicy())
	}
	return channels
}

func (r *reader) readArch(d gridDescriptor, owner string) {
	name, known := mgdpb.Architecture_name[int32(d.GetArch())]
	arch := strings.ToLower(name)
	switch {
	case !known || d.GetArch() == mgdpb.Architecture_INVALID_ARCHITECTURE:
		r.errorf(d, "%s: arch must be WORMHOLE_B0, BLACKHOLE or QUASAR", owner)
	case r.graph.Arch == "":
		r.graph.Arch = arch
	case r.graph.Arch != arch:
		r.errorf(d, "%s: arch is %s, but an earlier descriptor has %s; one file has one architecture", owner, name, strings.ToUpper(r.graph.Arch))
	}
}

func (r *reader) readShape(m *Mesh, d gridDescriptor, owner string) bool {
	t := d.GetDeviceTopology()
	if t == nil {
		r.errorf(d, "%s: device_topology is missing", owner)
		return false
	}
	if len(t.DimTypes) > len(t.Dims) {
		r.errorf(t, "%s: device_topology has %d dim_types for %d dims", owner, len(t.DimTypes), len(t.Dims))
	}
	var ring [2]bool
	for i, kind := range t.DimTypes {
		if kind != mgdpb.TorusTopology_LINE && kind != mgdpb.TorusTopology_RING {
			r.errorf(t, "%s: dim_types holds %v; each must be LINE or RING", owner, kind)
		} else if i < len(ring) {
			ring[i] = kind == mgdpb.TorusTopology_RING
		}
	}
	switch {
	case len(t.Dims) != 2:
		r.errorf(t, "%s: device_topology needs 2 dims, [rows, columns], and has %d", owner, len(t.Dims))
	case min(t.Dims[0], t.Dims[1]) <= 0:
		r.errorf(t, "%s: device_topology dims %v must be positive", owner, t.Dims)
	case int64(t.Dims[0])*int64(t.Dims[1]) > maxChips:
		r.errorf(t, "%s: device_topology dims %v make more than the limit of %d chips", owner, t.Dims, maxChips)
	default:
		m.Rows, m.Cols = int(t.Dims[0]), int(t.Dims[1])
		m.WrapY, m.WrapX = ring[0] && m.Rows > 2, ring[1] && m.Cols > 2
		return true
	}
	return false
}

func (r *reader) readHosts(m *Mesh, d *mgdpb.MeshDescriptor, owner string) {
	t := d.HostTopology
	switch {
	case t == nil:
		r.errorf(d, "%s: host_topology is missing; for one host write host_topology { dims: [1, 1] }", owner)
	case len(t.Dims) != 2:
		r.errorf(t, "%s: host_topology needs 2 dims and has %d", owner, len(t.Dims))
	case min(t.Dims[0], t.Dims[1]) <= 0:
		r.errorf(t, "%s: host_topology dims %v must be positive", owner, t.Dims)
	case m.Rows%int(t.Dims[0]) != 0 || m.Cols%int(t.Dims[1]) != 0:
		r.errorf(t, "%s: host_topology dims %v do not divide device_topology dims [%d %d]", owner, t.Dims, m.Rows, m.Cols)
	default:
		m.HostRows, m.HostCols = int(t.Dims[0]), int(t.Dims[1])
	}
}
