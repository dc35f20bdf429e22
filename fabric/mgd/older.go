package mgd

import (
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// renamed maps "Message.field" in an older spelling to today's field.
var renamed = map[string]protoreflect.Name{
	"TorusTopology.types":      "dim_types",
	"GraphDescriptor.topology": "graph_topology",
	"MeshDescriptor.id":        "name",
	"GraphDescriptor.id":       "name",
	"MeshRef.id":               "mesh_id",
	"GraphRef.id":              "graph_id",
}

// superseded maps the older fields that the schema still holds to today's form.
var superseded = map[string]string{
	"MeshDescriptor.skip_links": "express_links",
	"GraphDescriptor.channels":  "graph_topology.channels",
	"GraphRef.mesh":             "sub_ref { mesh }",
	"GraphRef.graph":            "sub_ref { graph }",
}

// respell returns the value of a field in today's spelling.
func respell(field protoreflect.Name, value string) string {
	if field != "graph_topology" && field != "layout_type" {
		return value
	}
	value = strings.ReplaceAll(value, "ALL-TO-ALL", "ALL_TO_ALL")
	if field == "graph_topology" {
		return "{ layout_type: " + value + " }"
	}
	return value
}
