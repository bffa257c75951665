import "uplot/dist/uPlot.min.css";
import "./styles/base.css";
import "./styles/controls.css";
import "./styles/layout.css";
import "./styles/pages.css";
import { render } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { keepToken, refusedEvent } from "./lib/api";
import { useLoad } from "./lib/hooks";
import { getAccess, SignIn } from "./pages/sign-in";
import { Shell } from "./shell";
import { Await, Notice } from "./ui/layout";

function App() {
  const [signOuts, setSignOuts] = useState(0);
  const access = useLoad(getAccess, [signOuts]);
  useLayoutEffect(() => addEventListener(refusedEvent, access.reload), []);

  function signOut() {
    keepToken(null);
    setSignOuts(signOuts + 1);
  }

  const granted = access.stale ? undefined : access.data;
  if (granted?.role) return <Shell role={granted.role} onSignOut={granted.tokenNeeded ? signOut : undefined} />;
  return (
    <main class="gate">
      <Await from={access}>
        {({ tokenNeeded, message }) =>
          tokenNeeded ? <SignIn refusal={message} onDone={access.reload} /> : <Notice tone="bad">{message}</Notice>
        }
      </Await>
    </main>
  );
}

render(<App />, document.getElementById("app") as HTMLElement);
