// The second tap of a double tap must not land on what the first put under the finger: the Merge of a
// dialog that has just opened, or a button of the next card.

const WITHIN_MS = 350;
const WITHIN_PX = 24;

export function ignoreStrayTaps(): void {
  let clicked: Element | null = null;
  const guardClick = (event: MouseEvent): void => {
    const control = controlOf(event);
    if (event.detail < 2) clicked = control;
    else if (control && control !== clicked) swallow(event);
  };
  addEventListener("mousedown", guardClick, true);
  addEventListener("click", guardClick, true);

  // Safari does not count taps.
  let last: { control: Element | null; time: number; touch: Touch } | undefined;
  const guardTouch = (event: TouchEvent): void => {
    const [touch, control, time] = [event.changedTouches[0], controlOf(event), event.timeStamp];
    if (!touch || !event.cancelable) return;
    const isSecond =
      last &&
      time - last.time < WITHIN_MS &&
      Math.hypot(touch.clientX - last.touch.clientX, touch.clientY - last.touch.clientY) < WITHIN_PX;
    if (isSecond && control && control !== last?.control) swallow(event);
    else last = { control, time, touch };
  };
  addEventListener("touchend", guardTouch, true);
}

function controlOf({ target }: Event): Element | null {
  return target instanceof Element ? target.closest("a, button, dialog") : null;
}

function swallow(event: Event): void {
  event.preventDefault();
  event.stopPropagation();
}
