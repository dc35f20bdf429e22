package main

import "runtime/debug"

func version() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		info = &debug.BuildInfo{}
	}
	return versionOf(info)
}

// versionOf returns the module's version or, failing that, the commit that was built.
func versionOf(info *debug.BuildInfo) string {
	const unknown = "(devel)" // the go command's word
	if v := info.Main.Version; v != "" && v != unknown {
		return v
	}
	commit, dirty := unknown, ""
	for _, s := range info.Settings {
		if s.Key == "vcs.revision" {
			commit = s.Value
		} else if s.Key == "vcs.modified" && s.Value == "true" {
			dirty = "+dirty"
		}
	}
	return commit + dirty
}
