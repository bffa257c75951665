import { useState } from "preact/hooks";
import { get, keepToken, token } from "../lib/api";
import { useAction } from "../lib/hooks";
import type { Role } from "../lib/types";
import { Button, Check, Field } from "../ui/controls";
import { Icon } from "../ui/icon";
import { Failure } from "../ui/layout";

interface Access {
  tokenNeeded: boolean;
  role?: Role;
  message?: string;
}

/** A gateway in front of the service may refuse before the service can say so. */
export const getAccess = () =>
  get<Access>("access").catch((error: Error): Access => {
    if (error.cause !== 401) throw error;
    return { tokenNeeded: true, message: "the gateway does not accept the token" };
  });

export function SignIn({ refusal, onDone }: { refusal?: string; onDone: () => void }) {
  const [text, setText] = useState("");
  const [lasting, setLasting] = useState(false);
  const [lapsed] = useState(() => (token() ? new Error(refusal) : undefined));
  const action = useAction();

  async function signIn() {
    const pasted = text.replace(/^\s*Bearer\s|[\s"']/gi, "");
    if (!/^[\w.-]+$/.test(pasted)) throw new Error("That is not a token. A token has only letters, digits, dots, dashes and underscores.");
    keepToken(pasted, lasting);
    const { role, message } = await getAccess();
    if (role) return onDone();
    keepToken(null);
    throw new Error(message);
  }

  return (
    <form
      class="card"
      onSubmit={(event) => {
        event.preventDefault();
        action.run(signIn);
      }}
    >
      <div class="brand">
        <Icon name="pulse" />
        <b>Historian</b>
      </div>
      <h1>Sign in</h1>
      <Field label="Token" type="password" required value={text} onChange={setText} />
      <Check checked={lasting} onChange={setLasting}>
        Stay signed in on this device
      </Check>
      <Failure error={action.error ?? lapsed} />
      <Button kind="primary" disabled={action.busy}>
        Sign in
      </Button>
      <p class="muted">
        Paste what <code>app-historian token --role viewer</code> prints on the gateway or, in EdgeX's secure mode, your JWT.
      </p>
    </form>
  );
}
