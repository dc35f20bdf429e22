package fabric

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weftfabric/weft/internal/testutil/expect"
)

// storedReport must open in every later release. Keys may be added to what is written; none may change.
const storedReport = `{"version":1,"status":"failed","meshes":[` +
	`{"id":0,"name":"M","rows":1,"cols":2,"policy":"STRICT","planes":1,"chips":[` +
	`{"chip":0,"host":"ideal0","host_chip":0,"unique_id":"1","tray":2,"location":5},` +
	`{"chip":1,"host":"ideal0","host_chip":1,"unique_id":"18446744073709551615"}]}],"findings":[` +
	`{"severity":"error","code":"links-short",` +
	`"message":"M0D0 (ideal0 chip 0, tray 2 location 5) to M0D1 (ideal0 chip 1): 2 links wanted, 1 found (STRICT)","want":2,"have":1,"between":[` +
	`{"mesh":0,"chip":0,"host":"ideal0","host_chip":0,"unique_id":"1","tray":2,"location":5,"live_channels":[1]},` +
	`{"mesh":0,"chip":1,"host":"ideal0","host_chip":1,"unique_id":"18446744073709551615","live_channels":[1]}]}]}`

// writtenReport is storedReport with the keys that were added since.
var writtenReport = strings.NewReplacer(
	`"status":"failed"`, `"status":"failed","launchable":false`,
	`"location":5`, `"location":5,"host_rank":0,"hostname":"ideal0"`,
	`551615"`, `551615","host_rank":0,"hostname":"ideal0"`,
	`[1]}]}]}`, `[1]}],"cables":[]}],"hosts":{"used":["ideal0"],"idle":[]}}`,
).Replace(storedReport)

var storedDescriptor = gridText("1, 2", "", "1, 1", "2 policy: STRICT") + rootIsM

func TestReportJSON(t *testing.T) {
	g := descriptorOf(t, storedDescriptor)
	c, _ := Ideal(g)
	c.Links, c.Chips[0].Tray, c.Chips[0].Location, c.Chips[1].UniqueID = c.Links[1:], 2, 5, 1<<64-1
	noFit := mustNotFit(t, g, c)
	if got, err := json.Marshal(noFit.Report()); err != nil || string(got) != writtenReport {
		t.Errorf("got %s, %v", got, err)
	}
	noFit.Findings = append(noFit.Findings, Finding{Severity: SeverityWarning}, Finding{Severity: SeverityError})
	if !strings.HasSuffix(noFit.Error(), "1 found (STRICT) (and 1 more)") {
		t.Errorf("want the first reason and a count: %v", noFit)
	}
	var decoded Report
	if err := json.Unmarshal([]byte(writtenReport), &decoded); err != nil || !cmp.Equal(&decoded, noFit.Report()) {
		t.Errorf("decoded %+v, %v", decoded, err)
	}
	p, err := ReadPlacement([]byte("\ufeff"+storedReport), g)
	if err != nil || !cmp.Equal(p.chips, noFit.Nearest.chips) {
		t.Errorf("read %+v, %v", p, err)
	}
}

func TestFindingJSONHasOnlyTheKeysThatApply(t *testing.T) {
	got, err := json.Marshal([]Finding{{Code: "a"}, {Code: "b", Want: 2, Between: []End{{Mesh: 1, Meshes: []int{1}, Hosts: []string{"h"}}}}})
	want := `[{"severity":"","code":"a","message":""},` +
		`{"severity":"","code":"b","message":"","want":2,"have":0,"between":[{"mesh":1,"meshes":[1],"hosts":["h"]}]}]`
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestReadPlacementRefusesWithTheCause(t *testing.T) {
	g := descriptorOf(t, storedDescriptor)
	items := func(n int) string { return strings.Repeat("{},", n) }
	for _, c := range [][3]string{
		{`"version":1`, `"version":2`, "has version 2"},
		{`"version":1,`, ``, "has no version"},
		{`{"version"`, `"version"`, "not a report"},
		{`"meshes"`, `"other"`, `holds no placement; its status is "failed"`},
		{`"id":0`, "\n" + `"id":"0"`, `line 2: unexpected string for "id"`},
		{`"id":0`, `"id":3`, "places mesh 3"},
		{`"rows":1,"cols":2`, `"rows":2,"cols":1`, "is 2x1 in the report"},
		{`"chips":[`, `"chips":[{},`, "has 3 chips in the report"},
		{`"chip":1`, `"chip":2`, "places M0D2"},
		{`"chip":1`, `"chip":0`, "places M0D0 twice"},
		{`"unique_id":"1",`, ``, "no unique_id for M0D0"},
		{`18446744073709551615`, `1`, "both M0D0 and M0D1"},
		{`"ideal0"`, `"` + strings.Repeat("h", 2000) + `"`, "a host name of over"},
		{`"meshes":[`, `"meshes":[` + items(maxChips), "more than the limit"},
		{`"chips":[`, `"chips":[` + items(maxChips), "more than the limit"},
		{`"meshes":[`, strings.Repeat(`"meshes":[{"chips":[`+items(maxChips/2)+`0]}],`, 2) + `"meshes":[`, "more than the limit"},
	} {
		_, err := ReadPlacement([]byte(strings.Replace(storedReport, c[0], c[1], 1)), g)
		expect.Error(t, err, nil, c[2])
	}
}

func TestAStoredPlacementFitsAnotherCaptureOfTheSameMachines(t *testing.T) {
	const dir = "clusters/superclusters/blackhole/"
	g := corpusDescriptor(t, podTorus)
	earlier := corpusCapture(t, dir+"SC16_32x4_revC_aisleC/SC16_32x4_revC_aisleC_mapping.yaml")
	later := corpusCapture(t, dir+"SC20_32x4_revC_subtorus_aisleC/SC20_32x4_revC_subtorus_aisleC_mapping.yaml")
	before := mustConfigure(t, mustMap(t, g, earlier), earlier)
	after := mustConfigure(t, storedAndRead(t, before.Report(), g), later)
	for i, site := range after.Report().Meshes[0].Chips {
		if was := before.Report().Meshes[0].Chips[i]; site.UniqueID != was.UniqueID || !strings.HasPrefix(site.Host, "SC20") {
			t.Fatalf("was %+v, is %+v", was, site)
		}
	}
}

func FuzzReadPlacement(f *testing.F) {
	g := descriptorOf(f, storedDescriptor)
	f.Add(storedReport)
	f.Fuzz(func(t *testing.T, report string) {
		if p, err := ReadPlacement([]byte(report), g); err == nil && p.chips[0][0].UniqueID == p.chips[0][1].UniqueID {
			t.Fatal("two logical chips share a chip")
		}
	})
}
