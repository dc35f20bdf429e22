package wait

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

// A context ends a sleep through a select at first, and through a hook once it has served many.
func TestAContextEndsASleep(t *testing.T) {
	for _, earlier := range []int{0, hookAfter + 1} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			alarm, bell, start := new(Alarm), NewBell(), time.Now()
			defer alarm.Stop()
			for range earlier {
				bell.Ring()
				alarm.Sleep(ctx, bell, time.Hour)
			}
			alarm.Sleep(ctx, bell, time.Hour)
			alarm.Sleep(ctx, bell, time.Hour)
			if took := time.Since(start); took != time.Second {
				t.Errorf("after %d sleeps, the next two took %v", earlier, took)
			}
		})
	}
}

func TestAShortSleepAfterALongOneEndsInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		alarm, bell, start := new(Alarm), NewBell(), time.Now()
		defer alarm.Stop()
		bell.Ring()
		alarm.Sleep(t.Context(), bell, time.Hour)
		alarm.Sleep(t.Context(), bell, time.Second)
		if took := time.Since(start); took != time.Second {
			t.Errorf("a sleep of a second took %v", took)
		}
	})
}
