-- Checks the body of a new key. domain/keys/new_key.py has the rules that need no database.
CREATE OR REPLACE FUNCTION tellwell.read_key(body jsonb, further_bots text[]) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    scopes text[];
BEGIN
    PERFORM tellwell.check_object(body, 'body', '{name,scopes,bot,kind,recipients,prefix}');
    PERFORM tellwell.as_name(tellwell.required(body -> 'name', 'name'), 'name');
    scopes := tellwell.as_names(tellwell.required(body -> 'scopes', 'scopes'), 'scopes', 20);
    IF scopes = '{}' OR NOT scopes <@ '{send,read,manage,relay,admin}' THEN
        PERFORM tellwell.refuse('scopes', 'must list some of send, read, manage, relay, admin');
    END IF;
    IF tellwell.as_name(body -> 'bot', 'bot') <> ALL (further_bots) THEN
        PERFORM tellwell.as_bot(body -> 'bot');
    END IF;
    IF tellwell.as_name(body -> 'kind', 'kind') IS NOT NULL THEN
        PERFORM tellwell.as_kind(body -> 'kind', 'kind');
    END IF;
    PERFORM tellwell.as_name(body -> 'prefix', 'prefix');
    IF tellwell.is_given(body -> 'recipients') THEN
        body := body || jsonb_build_object(
            'recipients', tellwell.as_recipient_ids(tellwell.as_list(body -> 'recipients', 'recipients', 1000)));
    END IF;
    RETURN body;
END $$;
