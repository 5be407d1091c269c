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

-- The key on whose behalf this transaction runs, and its limits, as db/keys/keyed_pool.py sets them. Both are null for
-- any other caller.
CREATE OR REPLACE FUNCTION tellwell.key_name() RETURNS text LANGUAGE sql STABLE
    RETURN nullif(current_setting('tellwell.key_name', true), '');

CREATE OR REPLACE FUNCTION tellwell.limits() RETURNS jsonb LANGUAGE sql STABLE
    RETURN nullif(current_setting('tellwell.limits', true), '')::jsonb;

CREATE OR REPLACE FUNCTION tellwell.sees_recipient(limits jsonb, recipient text) RETURNS boolean LANGUAGE sql IMMUTABLE
    RETURN starts_with(recipient, coalesce(limits ->> 'prefix', ''))
       AND coalesce(limits -> 'recipients' ? recipient, true);

CREATE OR REPLACE FUNCTION tellwell.sees_audience(limits jsonb, audience text) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT starts_with(audience, coalesce(limits ->> 'prefix', '')) AND NOT limits ? 'recipients'
       AND NOT EXISTS (SELECT FROM tellwell.audiences WHERE name = audience COLLATE "C" AND bot <> limits ->> 'bot')
$$;

-- `event` is null for a digest or a greeting.
CREATE OR REPLACE FUNCTION tellwell.sees_event(limits jsonb, event bigint) RETURNS boolean
LANGUAGE plpgsql STABLE COST 1000 AS $$
BEGIN
    IF event IS NULL THEN
        RETURN NOT limits ?| '{bot,kind,publisher}';
    END IF;
    RETURN (SELECT starts_with(key, coalesce(limits ->> 'prefix', ''))
                   AND jsonb_build_object('bot', bot, 'kind', kind, 'publisher', key_name)
                       @> (limits - '{prefix,recipients}'::text[])
              FROM tellwell.events WHERE id = event);
END $$;

-- Whether a list shows a notification. It is the twin of `refusal` in domain/keys/rights.py.
CREATE OR REPLACE FUNCTION tellwell.sees(limits jsonb, recipient text, event bigint) RETURNS boolean LANGUAGE sql STABLE
    RETURN limits IS NULL OR (tellwell.sees_recipient(limits, recipient) AND tellwell.sees_event(limits, event));

-- Spares a long list the look-up of each event that a delivery's own columns rule out.
CREATE OR REPLACE FUNCTION tellwell.is_ruled_out(limits jsonb, kind text, channel text, sender text) RETURNS boolean
LANGUAGE sql IMMUTABLE
    RETURN (kind <> limits ->> 'kind' OR (channel = 'telegram' AND sender <> limits ->> 'bot')) IS TRUE;

CREATE OR REPLACE FUNCTION tellwell.sees_delivery(limits jsonb, d tellwell.deliveries) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT limits IS NULL OR (NOT tellwell.is_ruled_out(limits, d.kind, d.channel, d.sender)
                              AND tellwell.sees(limits, d.recipient_id, d.event_id))
$$;

-- As known_recipients, within the limits.
CREATE OR REPLACE FUNCTION tellwell.seen_recipients(limits jsonb, prefix text, after text, most integer)
RETURNS SETOF text LANGUAGE plpgsql STABLE AS $$
DECLARE
    own text := coalesce(limits ->> 'prefix', '');
BEGIN
    IF limits ? 'recipients' THEN
        RETURN QUERY SELECT id FROM jsonb_array_elements_text(limits -> 'recipients') AS id
                      WHERE starts_with(id, prefix) AND id COLLATE "C" > after AND tellwell.is_known(id)
                      ORDER BY id COLLATE "C" LIMIT most;
    ELSIF starts_with(prefix, own) OR starts_with(own, prefix) THEN
        RETURN QUERY SELECT tellwell.known_recipients(CASE WHEN starts_with(prefix, own) THEN prefix ELSE own END,
                                                      after, most);
    END IF;
END $$;

-- Those who are reached at the addresses that a body would newly give this recipient. A group counts under the ids that
-- it had before and after it became a supergroup.
CREATE OR REPLACE FUNCTION tellwell.sharing_addresses(recipient text, body jsonb) RETURNS SETOF text
LANGUAGE sql STABLE AS $$
    WITH given (sender, address) AS (
        SELECT bot, CASE WHEN body ? 'chat_id' THEN body ->> 'chat_id' ELSE own.address END
          FROM coalesce(body ->> 'bot', 'default') AS bot, tellwell.address_of(recipient, bot) AS own
         WHERE body ->> 'chat_id' IS DISTINCT FROM own.address AND body ? 'chat_id'
            OR body ->> 'thread_id' IS DISTINCT FROM own.thread_id::text AND body ? 'thread_id'
         UNION ALL
        SELECT other.* FROM (
            SELECT 'email', lower(btrim(body ->> 'email'))
             UNION ALL
            SELECT * FROM jsonb_each_text(CASE jsonb_typeof(body -> 'addresses') WHEN 'object' THEN body -> 'addresses' END)
             WHERE key IN (SELECT name FROM tellwell.routes WHERE channel <> 'telegram')
        ) AS other (sender, address), tellwell.address_of(recipient, other.sender) AS own
         WHERE other.address IS DISTINCT FROM own.address
    )
    SELECT tellwell.recipients_at(given.sender, known_as)
      FROM given, tellwell.current_address(given.sender, given.address) AS now_at, LATERAL (
           SELECT now_at UNION
           SELECT address FROM tellwell.endpoints WHERE migrated_to = now_at AND sender = given.sender) AS ids (known_as)
     WHERE given.address IS NOT NULL
$$;
