package cluster

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/internal/testutil/sharedtest"
)

func TestWhereAMappingFileFindsACapture(t *testing.T) {
	files := map[string]string{}
	for _, path := range []string{"repo/set/box", "repo/set/old/box", "repo/up/box", "repo/box", "set/lost", "metal/m/box", "metal/" + capturesPrefix + "set/far", "cwd/c/box"} {
		files[path+".yaml"] = host(1)
	}
	at := writeTree(t, files)
	t.Setenv("TT_METAL_HOME", at("metal"))
	t.Chdir(at("cwd"))
	for listed, want := range map[string]string{
		"old/box":                      "repo/set/old/box",
		"../box":                       "repo/box",
		"m/box":                        "metal/m/box",
		"c/box":                        "cwd/c/box",
		capturesPrefix + "set/old/box": "repo/set/old/box",
		capturesPrefix + "up/box":      "repo/up/box",
		capturesPrefix + "set/far":     "metal/" + capturesPrefix + "set/far",
		"odl/box":                      "",
		"x/old/box":                    "",
		"up/box":                       "",
		capturesPrefix + "set/odl/box": "",
		capturesPrefix + "set/lost":    "", // only a copy further up has it
	} {
		mapping := at("repo/set/map.yaml")
		expect.NoError(t, os.WriteFile(mapping, []byte(mappingKey+": {0: "+listed+".yaml}"), 0o600))
		c, err := Load(mapping)
		if want == "" {
			expect.Error(t, err, nil, "cannot find")
			continue
		}
		expect.NoError(t, err)
		equal(t, realPath(c.Files[c.Chips[0].Host]), realPath(at(want+".yaml")))
	}
}

func TestRealMappingFilesFindTheirCaptures(t *testing.T) {
	found := 0
	expect.NoError(t, filepath.WalkDir(sharedtest.Path(t, "corpus", "clusters"), func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".yaml" {
			return err
		}
		text, err := os.ReadFile(path)
		if err != nil || !bytes.Contains(text, []byte(mappingKey)) {
			return err
		}
		d, err := parseDocument(path, text)
		expect.NoError(t, err)
		for _, listed := range d.entries(d.keys[mappingKey], mappingKey) {
			if found++; !slices.ContainsFunc(capturePaths(listed.Value, path), isFile) {
				t.Errorf("%s: cannot find %s", path, listed.Value)
			}
		}
		return nil
	}))
	if found < 100 {
		t.Errorf("only %d ranks", found)
	}
}
