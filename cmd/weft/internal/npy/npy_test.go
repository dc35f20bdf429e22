package npy

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"testing"
)

// Package compare tests this one on files that NumPy wrote; these are the files it would not write.

func file(header, data string) string {
	return string(binary.LittleEndian.AppendUint16([]byte(magic+"\x01\x00"), uint16(len(header)))) + header + data
}

func shaped(shape, data string) string {
	return file("{'descr': '<u2', 'fortran_order': False, 'shape': "+shape+", }\n", data)
}

func parse(content string) (*Array, error) {
	return read(strings.NewReader(content), int64(len(content)))
}

func TestOtherWritersHeaders(t *testing.T) {
	for _, header := range []string{
		`{"shape":(2,3),"fortran_order":True,"descr":"u1"}`,
		"{'descr': '|u1', 'fortran_order': True, 'shape': (2L, 3L), }    \n",
		"{ 'descr' : u'=u1' ,\n'fortran_order' : True , 'shape' : ( 2 , 3 , ) }\r\n",
	} {
		a, err := parse(file(header, "adbecf"))
		if err != nil || string(a.Data) != "abcdef" || !slices.Equal(a.Shape, Shape{2, 3}) {
			t.Errorf("%s: %+v, %v", header, a, err)
		}
	}
}

var damaged = map[string]string{
	"":                                 "empty",
	"PK\x03\x04....":                   "unzip",
	"1.0 2.0\n":                        "not a .npy file",
	"\xc2\x93NUMPY\x01\x00":            "as text",
	magic + "\x04\x00":                 "version 4.0",
	magic + "\x02\x00\xff\xff\xff\xff": "claims to be 4294967295 bytes",
	file("", ""):                       "malformed",
	file("{'descr': '<f4'}", ""):       "malformed",
	file("{'shape': (), 'shape': (), 'descr': 'u1', 'fortran_order': False}", "a"): "malformed",
	file("{'descr': '<f16', 'fortran_order': False, 'shape': ()}", ""):             `of type "<f16"`,
	shaped("(-1,)", ""):                            "impossible length",
	shaped("(,)", ""):                              "impossible length",
	shaped("(99999999999999999999,)", ""):          "impossible length",
	shaped("(65536, 65536, 65536, 65536)", ""):     "more than this machine can address",
	shaped("(10000, 10000)", "ab"):                 "needs 200000000 bytes of data, and the file has 2",
	shaped("("+strings.Repeat("1,", 65)+")", "ab"): "65 axes",
	shaped("(1,)", "abcd"):                         "more data",
	shaped("()", "ab") + shaped("()", "ab"):        "more than one array",
}

func TestDamagedFiles(t *testing.T) {
	for content, want := range damaged {
		if _, err := parse(content); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", content, err, want)
		}
	}
}

func TestEveryTruncation(t *testing.T) {
	whole := shaped("(2, 2)", "aabbccdd")
	for n := 1; n < len(whole); n++ {
		for _, size := range []int64{int64(n), unknownSize} {
			if _, err := read(strings.NewReader(whole[:n]), size); err == nil || !strings.Contains(err.Error(), "truncated") {
				t.Errorf("the first %d bytes: got %v", n, err)
			}
		}
	}
}

func FuzzRead(f *testing.F) {
	for content := range damaged {
		f.Add(content)
	}
	f.Add(file("{'descr': '>V2', 'fortran_order': True, 'shape': (2, 1, 2)}", "abcdefgh"))
	f.Fuzz(func(t *testing.T, content string) {
		a, err := parse(content)
		if err != nil {
			return
		}
		var written bytes.Buffer
		if err := a.Write(&written); err != nil {
			t.Fatal(err)
		}
		if b, err := parse(written.String()); err != nil || b.DType != a.DType || !slices.Equal(a.Shape, b.Shape) || !bytes.Equal(a.Data, b.Data) {
			t.Fatalf("%+v came back as %+v, %v", a, b, err)
		}
	})
}
