package multihost

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/kernel"
)

// onHost makes a call among the ranks of this host.
func (g *group) onHost(call *engine.Call) error { return g.translate(g.local.Do(&g.ctx, call)) }

func rawBytes(p unsafe.Pointer, bytes int) engine.Buffer { return engine.Buffer{Ptr: p, Len: bytes} }

func (g *group) hostBarrier() error { return g.onHost(&engine.Call{Kind: engine.Barrier}) }

func (g *group) hostBroadcast(p unsafe.Pointer, bytes, root int) error {
	buf := rawBytes(p, bytes)
	return g.onHost(&engine.Call{Kind: engine.Broadcast, Type: kernel.Uint8, Root: root, Src: buf, Dst: buf})
}

// hostMove copies from one of the host's ranks to another, or to itself. The others skip it.
func (g *group) hostMove(to int, dst unsafe.Pointer, from int, src unsafe.Pointer, bytes int) error {
	call := engine.Call{Kind: engine.SendRecv, Type: kernel.Uint8, To: engine.NoRank, From: engine.NoRank}
	if g.me.local == from {
		call.To, call.Src = to, rawBytes(src, bytes)
	}
	if g.me.local == to {
		call.From, call.Dst = from, rawBytes(dst, bytes)
	}
	if call.To == engine.NoRank && call.From == engine.NoRank {
		return nil
	}
	return g.onHost(&call)
}

// hostGather lays each rank's bytes side by side at an offset of the leader's stage.
func (g *group) hostGather(all *stage, offset int, mine unsafe.Pointer, bytes int) error {
	for local := range g.home.ranks {
		var dst unsafe.Pointer
		if g.leads() {
			dst = all.at(offset + local*bytes)
		}
		if err := g.hostMove(0, dst, local, mine, bytes); err != nil {
			return err
		}
	}
	return nil
}

// hostScatter is the inverse of hostGather.
func (g *group) hostScatter(mine unsafe.Pointer, all *stage, bytes int) error {
	for local := range g.home.ranks {
		var src unsafe.Pointer
		if g.leads() {
			src = all.at(local * bytes)
		}
		if err := g.hostMove(local, mine, 0, src, bytes); err != nil {
			return err
		}
	}
	return nil
}

// callContext is the caller's context, but ends too when the group fails. A wait in shared memory polls Err.
type callContext struct {
	group  *group
	caller context.Context
}

func (c *callContext) Deadline() (time.Time, bool) { return c.caller.Deadline() }
func (c *callContext) Done() <-chan struct{}       { return c.caller.Done() }
func (c *callContext) Value(any) any               { return nil }

func (c *callContext) Err() error {
	if c.group.stopped() != nil {
		return c.group.cause.Load().fault.sealed()
	}
	return c.caller.Err()
}

// The host's Comm numbers ranks its own way, and relays failures as text. So a fault of the
// whole group goes through it sealed, and the ranks in any other error are renumbered.

const seal = "\x1e"

func (f fault) sealed() error { return fmt.Errorf("%s%d %d %s", seal, f.Class, f.Rank, f.Text) }

var (
	sealedFault = regexp.MustCompile(`(?s)` + seal + `(\d) (\d+) (.*)`)
	rankName    = regexp.MustCompile(`rank \d+`)
	agreement   = engine.Signature{Head: engine.Head{Kind: engine.AllGather, Type: kernel.Uint8, Send: int64(signatureBytes), Recv: int64(signatureBytes)}}
)

// translate turns an error of the host's Comm into one of this group.
func (g *group) translate(err error) error {
	if err == nil {
		return nil
	}
	if cause := g.cause.Load(); cause != nil {
		return cause.err
	}
	text, matches := bare(err).Error(), []error{err}
	if parts := sealedFault.FindStringSubmatch(text); parts != nil {
		rank, _ := strconv.Atoi(parts[2])
		return g.adopt(fault{engine.Fault{Class: engine.FaultClass(parts[1][0] - '0'), Text: parts[3]}, rank})
	}
	text = rankName.ReplaceAllStringFunc(text, func(name string) string {
		if local, _ := strconv.Atoi(name[len("rank "):]); local < len(g.home.ranks) {
			return fmt.Sprint("rank ", g.home.ranks[local])
		}
		return name
	})
	if len(g.hosts) > 1 {
		text = strings.ReplaceAll(text, agreement.String(), "a collective")
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		if ctx := g.ctx.caller; ctx.Err() != nil {
			if before, ours := strings.CutSuffix(text, ctx.Err().Error()); ours {
				text, matches = before+context.Cause(ctx).Error(), append(matches, context.Cause(ctx))
			}
		}
	}
	return engine.Errorf(matches, "%s", text)
}
