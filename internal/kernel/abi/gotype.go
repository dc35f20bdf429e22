package abi

// TypeOfPointer holds, by element size, a function from a nil *T to the Type of T.
// Package reduce fills it in: it defines the narrow floats, and must inline the mapping without exporting it.
var TypeOfPointer [9]func(p any) Type
