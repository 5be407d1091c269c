import time

from django.core.management.base import BaseCommand

from seats.booking import hear_answers


class Command(BaseCommand):
    help = "Hears people's answers to offers, until it is stopped."

    def handle(self, **_):
        while True:
            hear_answers()
            time.sleep(1)
