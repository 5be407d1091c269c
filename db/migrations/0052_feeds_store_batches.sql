-- It loses the arguments that only feeds gave, since they now store their events as one batch.
DROP FUNCTION IF EXISTS tellwell.store_event;
